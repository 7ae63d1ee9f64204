# Written by `topicbridge plan --format terraform`.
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

resource "terraform_data" "not_there_yet" {
  for_each = merge(
    {
      "solacebroker_msg_vpn_queue.shop_billing"         = "/config/msgVpns/shop/queues/billing"
      "solacebroker_msg_vpn_queue.shop_dead"            = "/config/msgVpns/shop/queues/dead"
      "solacebroker_msg_vpn_topic_endpoint.shop_europe" = "/config/msgVpns/shop/topicEndpoints/europe"
    },
    contains(keys(var.vpns), "shop") ? {
      "solacebroker_msg_vpn.shop" = "/config/msgVpns/shop"
    } : {},
    var.create_users ? {
      "solacebroker_msg_vpn_client_profile.shop_till"  = "/config/msgVpns/shop/clientProfiles/till"
      "solacebroker_msg_vpn_acl_profile.shop_till"     = "/config/msgVpns/shop/aclProfiles/till"
      "solacebroker_msg_vpn_client_username.shop_till" = "/config/msgVpns/shop/clientUsernames/till"
    } : {},
  )

  provisioner "local-exec" {
    environment = {
      ADDRESS = each.key
      URL     = "${trimsuffix(var.semp_url, "/")}/SEMP/v2${each.value}"
      MANAGED = contains(regexall("[\\w.-]+", var.managed), each.key)
      LOGIN   = nonsensitive(base64encode("${var.semp_username}:${var.semp_password}"))
    }
    command = <<-SH
      if [ "$MANAGED" = true ]; then exit 0; fi
      answer=$(printf 'header = "Authorization: Basic %s"' "$LOGIN" | curl -sS --retry 3 -K - "$URL" | tr -d '[:space:]')
      case "$answer" in
        *'"code":6'[,}]*) exit 0 ;;
        *'"responseCode":200'*) echo "$ADDRESS exists, and creating it would reset it: import it, or leave it out. If the state has it, set the variable managed." ;;
        *) echo "Cannot tell whether $ADDRESS exists: $answer" ;;
      esac
      exit 1
    SH
  }
}

resource "solacebroker_msg_vpn" "shop" {
  count = contains(keys(var.vpns), "shop") ? 1 : 0

  msg_vpn_name                        = "shop"
  enabled                             = true
  max_msg_spool_usage                 = var.vpns["shop"].spool_mb
  service_amqp_plain_text_enabled     = var.vpns["shop"].amqp_port != null
  service_amqp_plain_text_listen_port = var.vpns["shop"].amqp_port
  service_amqp_tls_enabled            = var.vpns["shop"].amqp_tls_port != null
  service_amqp_tls_listen_port        = var.vpns["shop"].amqp_tls_port

  depends_on = [terraform_data.not_there_yet]

  lifecycle {
    prevent_destroy = true
    ignore_changes  = all
  }
}

resource "solacebroker_msg_vpn_queue" "shop_billing" {
  msg_vpn_name   = "shop"
  queue_name     = "billing"
  dead_msg_queue = solacebroker_msg_vpn_queue.shop_dead.queue_name
  max_ttl        = 60

  depends_on = [terraform_data.not_there_yet, solacebroker_msg_vpn.shop]

  lifecycle {
    prevent_destroy = true
  }
}

resource "solacebroker_msg_vpn_queue_subscription" "shop_billing_orders_4746d36ed5" {
  msg_vpn_name       = "shop"
  queue_name         = solacebroker_msg_vpn_queue.shop_billing.queue_name
  subscription_topic = "orders/>"

  depends_on = [solacebroker_msg_vpn_queue_subscription.shop_billing_orders_test_b0ca0aba1f]
}

resource "solacebroker_msg_vpn_queue_subscription" "shop_billing_orders_test_b0ca0aba1f" {
  msg_vpn_name       = "shop"
  queue_name         = solacebroker_msg_vpn_queue.shop_billing.queue_name
  subscription_topic = "!orders/test"
}

resource "solacebroker_msg_vpn_queue" "shop_dead" {
  msg_vpn_name    = "shop"
  queue_name      = "dead"
  ingress_enabled = true

  depends_on = [terraform_data.not_there_yet, solacebroker_msg_vpn.shop]

  lifecycle {
    prevent_destroy = true
  }
}

# Terraform cannot set this endpoint's filter: `topicbridge apply` sets it.
#   topic:    orders/>
#   selector: region = 'eu'
resource "solacebroker_msg_vpn_topic_endpoint" "shop_europe" {
  msg_vpn_name        = "shop"
  topic_endpoint_name = "europe"

  depends_on = [terraform_data.not_there_yet, solacebroker_msg_vpn.shop]

  lifecycle {
    prevent_destroy = true
  }
}

resource "solacebroker_msg_vpn_client_profile" "shop_till" {
  count = var.create_users ? 1 : 0

  msg_vpn_name        = "shop"
  client_profile_name = "till"

  depends_on = [terraform_data.not_there_yet, solacebroker_msg_vpn.shop]

  lifecycle {
    prevent_destroy = true
  }
}

resource "solacebroker_msg_vpn_acl_profile" "shop_till" {
  count = var.create_users ? 1 : 0

  msg_vpn_name                 = "shop"
  acl_profile_name             = "till"
  publish_topic_default_action = "disallow"

  depends_on = [terraform_data.not_there_yet, solacebroker_msg_vpn.shop]

  lifecycle {
    prevent_destroy = true
  }
}

resource "solacebroker_msg_vpn_acl_profile_publish_topic_exception" "shop_till_orders_8d27a6ee45" {
  count = var.create_users ? 1 : 0

  msg_vpn_name                   = "shop"
  acl_profile_name               = solacebroker_msg_vpn_acl_profile.shop_till[0].acl_profile_name
  publish_topic_exception_syntax = "smf"
  publish_topic_exception        = "orders/>"
}

resource "solacebroker_msg_vpn_acl_profile_subscribe_topic_exception" "shop_till_orders_8d27a6ee45" {
  count = var.create_users ? 1 : 0

  msg_vpn_name                     = "shop"
  acl_profile_name                 = solacebroker_msg_vpn_acl_profile.shop_till[0].acl_profile_name
  subscribe_topic_exception_syntax = "smf"
  subscribe_topic_exception        = "orders/>"
}

resource "solacebroker_msg_vpn_client_username" "shop_till" {
  count = var.create_users ? 1 : 0

  msg_vpn_name        = "shop"
  client_username     = "till"
  acl_profile_name    = solacebroker_msg_vpn_acl_profile.shop_till[0].acl_profile_name
  client_profile_name = solacebroker_msg_vpn_client_profile.shop_till[0].client_profile_name
  enabled             = false

  depends_on = [terraform_data.not_there_yet, solacebroker_msg_vpn.shop]

  lifecycle {
    prevent_destroy = true
    ignore_changes  = all
  }
}
