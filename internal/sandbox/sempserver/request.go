package sempserver

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/topicbridge/topicbridge/internal/sandbox/broker"
)

const (
	basePath        = "/SEMP/v2/"
	defaultPageSize = 10
	maxPageSize     = 100
	maxBodyBytes    = 1 << 20
)

// body is the JSON object of a request.
type body map[string]json.RawMessage

// request is a parsed SEMP request. Its path alternates between the names of
// collections and ids: msgVpns/a/queues/b/subscriptions has the shape
// "msgVpns/queues/subscriptions", the parents a and b, and no id of its own.
type request struct {
	username string
	manager  Manager

	method  string
	api     string
	shape   string
	parents []string
	id      []string // its comma-separated parts; nil for a collection

	collectionURI string
	query         url.Values
	selection     selection
	after         string
	count         int
	body          body
}

func parseRequest(w http.ResponseWriter, from *http.Request) (*request, error) {
	r := &request{method: from.Method, count: defaultPageSize}
	// Path has lost the difference between "/" and "%2F".
	if err := r.parsePath(from.Host, cmp.Or(from.URL.RawPath, from.URL.EscapedPath())); err != nil {
		return nil, err
	}
	if err := r.parseQuery(from.URL.RawQuery); err != nil {
		return nil, err
	}
	if r.method == http.MethodGet || r.method == http.MethodDelete {
		return r, nil
	}
	content, err := io.ReadAll(http.MaxBytesReader(w, from.Body, maxBodyBytes))
	if err == nil && (len(content) > 0 || r.api != "action") {
		err = json.Unmarshal(content, &r.body)
	}
	if err != nil {
		return nil, fmt.Errorf("%w the body as a JSON object: %w", errParse, err)
	}
	return r, nil
}

func (r *request) parsePath(host, escaped string) error {
	rest, ok := strings.CutPrefix(escaped, basePath)
	if !ok {
		return fmt.Errorf("%w: paths start with %s", errUnsupported, basePath)
	}
	r.api, rest, _ = strings.Cut(rest, "/")
	r.collectionURI = "http://" + host + escaped
	var names []string
	for pair := range slices.Chunk(strings.Split(rest, "/"), 2) {
		if len(r.id) > 1 {
			return fmt.Errorf("%w id: a comma in a name must be percent-encoded", broker.ErrInvalid)
		}
		names, r.parents, r.id = append(names, pair[0]), append(r.parents, r.id...), nil
		if len(pair) == 1 {
			break
		}
		for part := range strings.SplitSeq(pair[1], ",") {
			name, err := url.PathUnescape(part)
			if err != nil {
				return fmt.Errorf("%w the path: %w", errParse, err)
			}
			r.id = append(r.id, name)
		}
	}
	r.shape = strings.Join(names, "/")
	if r.id != nil {
		r.collectionURI = r.collectionURI[:strings.LastIndexByte(r.collectionURI, '/')]
	}
	return nil
}

func (r *request) parseQuery(raw string) (err error) {
	if r.query, err = url.ParseQuery(raw); err != nil {
		return fmt.Errorf("%w the query: %w", errParse, err)
	}
	for _, name := range slices.Sorted(maps.Keys(r.query)) {
		value := r.query.Get(name)
		switch name {
		case "count":
			if r.count, err = strconv.Atoi(value); err != nil || r.count < 1 {
				return fmt.Errorf("%w count %q: want a positive number", broker.ErrInvalid, value)
			}
			r.count = min(r.count, maxPageSize)
		case "cursor":
			after, err := hex.DecodeString(value)
			if err != nil {
				return fmt.Errorf("%w cursor %q", broker.ErrInvalid, value)
			}
			r.after = string(after)
		case "select":
			if r.selection, err = parseSelection(strings.Join(r.query[name], ",")); err != nil {
				return err
			}
		default:
			return fmt.Errorf("%w by the sandbox: query parameter %q", errUnsupported, name)
		}
	}
	return nil
}

func (r *request) unsupported() error {
	target := "the collection"
	if r.id != nil {
		target = "an object of"
	}
	return fmt.Errorf("%w: %s on %s %s/%s", errUnsupported, r.method, target, r.api, r.shape)
}

func (r *request) link(it item) object {
	parts := make([]string, len(it.id))
	for i, part := range it.id {
		parts[i] = strings.ReplaceAll(url.QueryEscape(part), "+", "%20")
	}
	return object{"uri": r.collectionURI + "/" + strings.Join(parts, ",")}
}

// pagingAfter makes a cursor of the last key shown, so that it outlives changes.
func (r *request) pagingAfter(key string) *pagingMeta {
	cursor := hex.EncodeToString([]byte(key))
	query := maps.Clone(r.query)
	query.Set("cursor", cursor)
	return &pagingMeta{CursorQuery: cursor, NextPageURI: r.collectionURI + "?" + query.Encode()}
}
