package sempserver

import (
	"errors"
	"fmt"

	"github.com/topicbridge/topicbridge/internal/sandbox/broker"
)

// object is a JSON object in a response.
type object map[string]any

// response is SEMP's envelope. Data, Collections and Links are each an object,
// or parallel lists of them.
type response struct {
	Data        any  `json:"data,omitempty"`
	Collections any  `json:"collections,omitempty"`
	Links       any  `json:"links,omitempty"`
	Meta        meta `json:"meta"`
}

type meta struct {
	Count        *int        `json:"count,omitempty"`
	Error        *errorMeta  `json:"error,omitempty"`
	Paging       *pagingMeta `json:"paging,omitempty"`
	Request      requestMeta `json:"request"`
	ResponseCode int         `json:"responseCode"`
}

type requestMeta struct {
	Method string `json:"method"`
	URI    string `json:"uri"`
}

type pagingMeta struct {
	CursorQuery string `json:"cursorQuery"`
	NextPageURI string `json:"nextPageUri"`
}

type errorMeta struct {
	Code        int    `json:"code"`
	Description string `json:"description"`
	Status      string `json:"status"`
}

var (
	errUnsupported  = errors.New("not supported")
	errParse        = errors.New("cannot parse")
	errUnauthorized = errors.New("unauthorized")
	// errUnauthenticated is the only failure that is not HTTP 400.
	errUnauthenticated = fmt.Errorf("%w login", errUnauthorized)
	errSpoolStarting   = errors.New("message spool data not available")
	errMissing         = errors.New("missing attribute")
)

var errorCodes = []struct {
	kind   error
	code   int
	status string
}{
	{broker.ErrNotFound, 6, "NOT_FOUND"},
	{broker.ErrExists, 10, "ALREADY_EXISTS"},
	{broker.ErrInvalid, 11, "INVALID_PARAMETER"},
	{errUnsupported, 14, "NOT_SUPPORTED"},
	{errParse, 27, "PARSE_ERROR"},
	{errUnauthorized, 72, "UNAUTHORIZED"},
	{broker.ErrNotAllowed, 89, "NOT_ALLOWED"},
	{broker.ErrLimit, 135, "MAX_NUM_EXCEEDED"},
	{errMissing, 228, "MISSING_PARAMETER"},
	{errSpoolStarting, 412, "MESSAGE_SPOOL_DATA_NOT_AVAILABLE"},
}

func describe(err error) *errorMeta {
	for _, c := range errorCodes {
		if errors.Is(err, c.kind) {
			return &errorMeta{Code: c.code, Status: c.status, Description: err.Error()}
		}
	}
	return &errorMeta{Code: 2, Status: "FAIL", Description: err.Error()}
}

// item is one object as the API shows it.
type item struct {
	id          []string // as in its URI
	data        object
	collections object // monitor only
}

// page is a run of items in the order of their keys.
type page struct {
	items []item
	next  string // the key to continue after; empty on the last page
	total int
}

func (r *request) respondItem(it item) response {
	reply := response{Data: r.selection.apply(it.data), Links: r.link(it)}
	if it.collections != nil {
		reply.Collections = it.collections
	}
	return reply
}

func (r *request) respondPage(p page) response {
	data, collections, links := []object{}, []object{}, []object{}
	for _, it := range p.items {
		data = append(data, r.selection.apply(it.data))
		collections = append(collections, it.collections)
		links = append(links, r.link(it))
	}
	reply := response{Data: data, Links: links, Meta: meta{Count: &p.total}}
	if r.api == "monitor" {
		reply.Collections = collections
	}
	if p.next != "" {
		reply.Meta.Paging = r.pagingAfter(p.next)
	}
	return reply
}
