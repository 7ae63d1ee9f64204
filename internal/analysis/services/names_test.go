package services

import "testing"

func TestAConnectionsNameLosesWhatBelongsToOneProcess(t *testing.T) {
	for connection, want := range map[string]string{
		"billing":                 "billing",
		"billing-7d9f8b6c5-xk2lp": "billing",
		"billing-worker-0":        "billing-worker",
		"node-agent-x7k2p":        "node-agent",
		"billing@host1:4711":      "billing",
		"billing#4b2a3c1d:0":      "billing",
		"billing (pid 12)":        "billing",
		"billing_pid-12":          "billing",
		"billing.3f2a9c1b7d4e":    "billing",
		"billing-consumer-3":      "billing",
		"billing publisher":       "billing",

		"billing:23143bca-8cdf-4ab4-ad31-ed060b1f04f9": "billing",

		"api-v2": "api-v2", "proxy-https": "proxy-https", "s3": "s3", "consumer": "consumer", "@team": "@team",

		"": "", "rabbitConnectionFactory#5c1bd44c:0": "", "23143bca-8cdf-4ab4-ad31-ed060b1f04f9": "", "10.0.0.7:5123": "",
	} {
		if got := applicationName(connection); got != want {
			t.Errorf("%q is %q, want %q", connection, got, want)
		}
	}
}
