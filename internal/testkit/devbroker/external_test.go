package devbroker

import (
	"strings"
	"testing"
)

func TestExternalAddresses(t *testing.T) {
	for _, tc := range []struct{ amqp, management, wantAMQP, wantManagement string }{
		{"amqp://u:p@mq:5673/shop", "", "amqp://u:p@mq:5673", "http://u:p@mq:15672"},
		{"amqp://[::1]", "", "amqp://guest:guest@[::1]", "http://guest:guest@[::1]:15672"},
		{"amqps://u:p%2F@mq", "https://ui/rabbit/", "amqps://u:p%2F@mq", "https://u:p%2F@ui/rabbit"},
		{"amqp://u:p@mq", "http://a:b@ui:80", "amqp://u:p@mq", "http://a:b@ui:80"},
	} {
		b, err := externalBroker(tc.amqp, tc.management)
		must(t, err)
		if b.URL != tc.wantAMQP || b.ManagementURL != tc.wantManagement {
			t.Errorf("externalBroker(%q, %q) = %s and %s, want %s and %s",
				tc.amqp, tc.management, b.URL, b.ManagementURL, tc.wantAMQP, tc.wantManagement)
		}
	}
}

func TestBadAddressKeepsItsPassword(t *testing.T) {
	for _, tc := range []struct{ amqp, management, blamed string }{
		{"amqp://u:secret@mq:port", "", envURL},
		{"http://u:secret@mq", "", envURL},
		{"amqp://mq", "u:secret@ui", envManagementURL},
	} {
		_, err := externalBroker(tc.amqp, tc.management)
		if err == nil || !strings.HasPrefix(err.Error(), tc.blamed) || strings.Contains(err.Error(), "secret") {
			t.Errorf("externalBroker(%q, %q) = %v, want %s blamed and no password", tc.amqp, tc.management, err, tc.blamed)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
