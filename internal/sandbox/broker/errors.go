package broker

import (
	"errors"
	"fmt"
)

// The kinds of failure that a change of configuration wraps.
var (
	ErrNotFound   = errors.New("not found")
	ErrExists     = errors.New("already exists")
	ErrInvalid    = errors.New("invalid")
	ErrNotAllowed = errors.New("not allowed")
	ErrLimit      = errors.New("limit reached")
)

// Refusal is an answer to a client, in the form of Solace's native protocol.
type Refusal struct {
	Code int
	Text string
}

func (r Refusal) Error() string { return fmt.Sprintf("%d %s", r.Code, r.Text) }

// Refusals of a publish that Solace documents.
var (
	ErrNoSubscriptionMatch = Refusal{503, "No Subscription Match"}
	ErrSpoolOverQuota      = Refusal{503, "Spool Over Quota"}
	ErrQueueShutdown       = Refusal{503, "Queue Shutdown"}
	ErrQueueNotFound       = Refusal{400, "Queue Not Found"}
	ErrPublishDenied       = Refusal{403, "Publish ACL Denied"}
	ErrDocumentTooLarge    = Refusal{400, "Document Is Too Large"}
	ErrMessageTooLong      = Refusal{400, "Message Too Long"}
)

// Refusals whose wording is the sandbox's own.
var (
	ErrInvalidTopic        = Refusal{400, "Invalid Topic Syntax"}
	ErrVPNUnavailable      = Refusal{503, "Message VPN Unavailable"}
	ErrUnauthorized        = Refusal{401, "Unauthorized"}
	ErrConnectDenied       = Refusal{403, "Client Connect ACL Denied"}
	ErrGuaranteedOff       = Refusal{503, "Client Profile Does Not Allow Guaranteed Send And Receive"}
	ErrSubscribeDenied     = Refusal{403, "Subscription ACL Denied"}
	ErrPermissionDenied    = Refusal{403, "Permission Not Allowed"}
	ErrCreateDenied        = Refusal{403, "Endpoint Creation Not Allowed"}
	ErrEndpointNotFound    = Refusal{400, "Topic Endpoint Not Found"}
	ErrEndpointDeleted     = Refusal{503, "Endpoint Deleted"}
	ErrTooManyConsumers    = Refusal{503, "Max Clients Exceeded For Endpoint"}
	ErrSubscriptionInUse   = Refusal{400, "Endpoint Is Bound With Another Topic Or Selector"}
	ErrPartitionedSelector = Refusal{400, "Selector Not Allowed On Partitioned Queue"}
)
