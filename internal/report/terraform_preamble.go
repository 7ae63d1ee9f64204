package report

// terraformPreamble comes before the resources.
const terraformPreamble = `# Written by ` + "`topicbridge plan --format terraform`" + `.
#
# The provider creates with PUT, which resets an object that exists. So nothing is created
# until terraform_data.not_there_yet has found it missing, which takes sh and curl.
# If the state has objects from an import or from an earlier output, apply once with
#   -var "managed=$(terraform state list)"
# and set vpns and create_users for those that it has, or the plan stops at prevent_destroy.
#
# This goes by the config's modes, and knows nothing of a cutover. Write it again after
# each one: an older output would put back subscriptions that the cutover has removed.
# Terraform deletes a queue that a newer output lacks, with its messages: read the plan.

terraform {
  required_version = ">= 1.4"

  required_providers {
    solacebroker = {
      source  = "solaceproducts/solacebroker"
      version = "~> 1.3.0"
    }
  }
}

variable "semp_url" {
  description = "The broker's SEMP address, such as https://broker:1943"
  type        = string
}

variable "semp_username" {
  description = "A management user"
  type        = string
}

variable "semp_password" {
  description = "That user's password"
  type        = string
  sensitive   = true
}

variable "vpns" {
  description = "The Message VPNs to create, by name, which takes global read-write access. Any other is taken to exist"
  type = map(object({
    amqp_port     = optional(number)
    amqp_tls_port = optional(number)
    spool_mb      = optional(number, 1500)
  }))
  default = {}

  validation {
    condition     = alltrue([for vpn in var.vpns : vpn.amqp_port != null || vpn.amqp_tls_port != null])
    error_message = "The port picks the Message VPN, so give each an amqp_port or an amqp_tls_port of its own."
  }
}

variable "create_users" {
  description = "Whether to create client usernames and their profiles, which takes global mesh-manager access"
  type        = bool
  default     = false
}

variable "mirror_quota_mb" {
  description = "The quota of each new mirrored twin, which a cutover lifts. Give the config's mirror_quota_mb"
  type        = number
  default     = 5000
}

variable "managed" {
  description = "What terraform state list prints. These objects may exist already"
  type        = string
  default     = ""
}

provider "solacebroker" {
  url      = var.semp_url
  username = var.semp_username
  password = var.semp_password
}
`

// guardAddress is the resource that all others wait for.
var guardAddress = address{"terraform_data", "not_there_yet"}

// guardFormat takes maps from the objects' addresses to their SEMP paths. A provisioner
// runs only when its instance is new, so Terraform's own objects never trip it. It also
// keeps the password out of the state, as a data source would not. SEMP's code 6 is "not found".
const guardFormat = `resource "terraform_data" "not_there_yet" {
  for_each = merge(
%s  )

  provisioner "local-exec" {
    environment = {
      ADDRESS = each.key
      URL     = "${trimsuffix(var.semp_url, "/")}/SEMP/v2${each.value}"
      MANAGED = contains(regexall("[\\w.-]+", var.managed), each.key)
      LOGIN   = nonsensitive(base64encode("${var.semp_username}:${var.semp_password}"))
    }
    command = <<-SH
      if [ "$MANAGED" = true ]; then exit 0; fi
      answer=$(printf 'header = "Authorization: Basic %%s"' "$LOGIN" | curl -sS --retry 3 -K - "$URL" | tr -d '[:space:]')
      case "$answer" in
        *'"code":6'[,}]*) exit 0 ;;
        *'"responseCode":200'*) echo "$ADDRESS exists, and creating it would reset it: import it, or leave it out. If the state has it, set the variable managed." ;;
        *) echo "Cannot tell whether $ADDRESS exists: $answer" ;;
      esac
      exit 1
    SH
  }
}
`
