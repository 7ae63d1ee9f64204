package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/topicbridge/topicbridge/internal/bridge"
)

var (
	tapLimitMessages    = describe("tap_limit_messages", "The most messages that may wait in the tap, or 0 for no limit.")
	parkedLimitMessages = describe("parked_limit_messages", "The most messages that the parked queue takes, or 0 for no limit.")
	tapLimitBytes       = describe("tap_limit_bytes", "The most bytes that may wait in the tap, or 0 for no limit.")
	parkedLimitBytes    = describe("parked_limit_bytes", "The most bytes that the parked queue takes, or 0 for no limit.")
	tapBytes            = describe("tap_bytes", "Bytes waiting in the tap. It is 0 unless they are limited.")
	parkedBytes         = describe("parked_bytes", "Bytes in the parked queue. It is 0 unless they are limited.")
)

func limitGauges(v bridge.VhostCounts) map[*prometheus.Desc]int64 {
	return map[*prometheus.Desc]int64{
		tapLimitMessages: v.TapFill.Limit.Messages, parkedLimitMessages: v.ParkedFill.Limit.Messages,
		tapLimitBytes: v.TapFill.Limit.Bytes, parkedLimitBytes: v.ParkedFill.Limit.Bytes,
		tapBytes: v.TapFill.Bytes, parkedBytes: v.ParkedFill.Bytes,
	}
}
