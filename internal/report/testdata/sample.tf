# Written by `topicbridge plan --format terraform`.

terraform {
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

provider "solacebroker" {
  url      = var.semp_url
  username = var.semp_username
  password = var.semp_password
}

resource "solacebroker_msg_vpn" "shop" {
  msg_vpn_name = "shop"
  enabled      = true

  lifecycle {
    ignore_changes = [enabled]
  }
}

resource "solacebroker_msg_vpn_queue" "shop_billing" {
  msg_vpn_name   = solacebroker_msg_vpn.shop.msg_vpn_name
  queue_name     = "billing"
  dead_msg_queue = solacebroker_msg_vpn_queue.shop_dead.queue_name
  max_ttl        = 60
}

resource "solacebroker_msg_vpn_queue_subscription" "shop_billing_orders_4746d36ed5" {
  msg_vpn_name       = solacebroker_msg_vpn.shop.msg_vpn_name
  queue_name         = solacebroker_msg_vpn_queue.shop_billing.queue_name
  subscription_topic = "orders/>"

  depends_on = [solacebroker_msg_vpn_queue_subscription.shop_billing_orders_test_b0ca0aba1f]
}

resource "solacebroker_msg_vpn_queue_subscription" "shop_billing_orders_test_b0ca0aba1f" {
  msg_vpn_name       = solacebroker_msg_vpn.shop.msg_vpn_name
  queue_name         = solacebroker_msg_vpn_queue.shop_billing.queue_name
  subscription_topic = "!orders/test"
}

resource "solacebroker_msg_vpn_queue" "shop_dead" {
  msg_vpn_name    = solacebroker_msg_vpn.shop.msg_vpn_name
  queue_name      = "dead"
  ingress_enabled = true
}

# Terraform cannot set this endpoint's filter: `topicbridge apply` sets it.
#   topic:    orders/>
#   selector: region = 'eu'
resource "solacebroker_msg_vpn_topic_endpoint" "shop_europe" {
  msg_vpn_name        = solacebroker_msg_vpn.shop.msg_vpn_name
  topic_endpoint_name = "europe"
}

resource "solacebroker_msg_vpn_client_profile" "shop_till" {
  msg_vpn_name        = solacebroker_msg_vpn.shop.msg_vpn_name
  client_profile_name = "till"
}

resource "solacebroker_msg_vpn_acl_profile" "shop_till" {
  msg_vpn_name                 = solacebroker_msg_vpn.shop.msg_vpn_name
  acl_profile_name             = "till"
  publish_topic_default_action = "disallow"
}

resource "solacebroker_msg_vpn_acl_profile_publish_topic_exception" "shop_till_orders_8d27a6ee45" {
  msg_vpn_name                   = solacebroker_msg_vpn.shop.msg_vpn_name
  acl_profile_name               = solacebroker_msg_vpn_acl_profile.shop_till.acl_profile_name
  publish_topic_exception_syntax = "smf"
  publish_topic_exception        = "orders/>"
}

resource "solacebroker_msg_vpn_acl_profile_subscribe_topic_exception" "shop_till_orders_8d27a6ee45" {
  msg_vpn_name                     = solacebroker_msg_vpn.shop.msg_vpn_name
  acl_profile_name                 = solacebroker_msg_vpn_acl_profile.shop_till.acl_profile_name
  subscribe_topic_exception_syntax = "smf"
  subscribe_topic_exception        = "orders/>"
}

resource "solacebroker_msg_vpn_client_username" "shop_till" {
  msg_vpn_name        = solacebroker_msg_vpn.shop.msg_vpn_name
  client_username     = "till"
  acl_profile_name    = solacebroker_msg_vpn_acl_profile.shop_till.acl_profile_name
  client_profile_name = solacebroker_msg_vpn_client_profile.shop_till.client_profile_name
  enabled             = false

  lifecycle {
    ignore_changes = [enabled, password]
  }
}
