package bridge

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/amqpside/tap"
)

// shelf stores topologies on RabbitMQ, as gzipped stages and definitions spread
// over records. Part 0 is written last and removed first, so that a topology is
// listed only while it is whole.
type shelf struct {
	conn  *tap.Conn
	api   *management.Client
	vhost string
}

const (
	shelfPrefix  = amqpside.ReservedPrefix + "plan."
	shelfVersion = int64(1)
	partSize     = 72_000 // in base64, it still fits one frame
)

var firstPart = regexp.MustCompile(`^` + regexp.QuoteMeta(shelfPrefix) + `(\d{13}-[0-9a-f]{16})\.0$`)

func partName(id string, part int) string { return fmt.Sprintf("%s%s.%d", shelfPrefix, id, part) }

func (s *shelf) list(ctx context.Context) (ids []string, err error) {
	names, err := s.api.ExchangeNames(ctx, s.vhost, shelfPrefix)
	for _, name := range names {
		if match := firstPart.FindStringSubmatch(name); match != nil {
			ids = append(ids, match[1])
		}
	}
	slices.Sort(ids)
	return ids, err
}

func (s *shelf) write(ctx context.Context, id, definitions string) error {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	if _, err := zip.Write([]byte(definitions)); errors.Join(err, zip.Close()) != nil {
		return errors.New("cannot compress the topology")
	}
	parts := slices.Collect(slices.Chunk(packed.Bytes(), partSize))
	for i, part := range slices.Backward(parts) {
		record := amqpside.Table{"format_version": shelfVersion, "parts": int64(len(parts)), "data": base64.StdEncoding.EncodeToString(part)}
		if err := s.conn.StoreRecord(ctx, partName(id, i), record); err != nil {
			return err
		}
	}
	return nil
}

func (s *shelf) read(ctx context.Context, id string) (*amqpside.Topology, stages, error) {
	packed, err := s.join(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	text, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, nil, err
	}
	var stored stages
	decoder := json.NewDecoder(text)
	if err := decoder.Decode(&stored); err != nil {
		return nil, nil, err
	}
	topology, err := amqpside.ReadDefinitions(io.MultiReader(decoder.Buffered(), text), s.vhost)
	return topology, stored, err
}

func (s *shelf) join(ctx context.Context, id string) (packed []byte, err error) {
	for i, parts := 0, int64(1); int64(i) < parts; i++ {
		record, err := s.api.ExchangeArguments(ctx, s.vhost, partName(id, i))
		if err != nil {
			return nil, err
		}
		if record["format_version"] != shelfVersion {
			return nil, fmt.Errorf("it is not of format %d", shelfVersion)
		}
		data, _ := record["data"].(string)
		if packed, err = base64.StdEncoding.AppendDecode(packed, []byte(data)); err != nil {
			return nil, err
		}
		parts, _ = record["parts"].(int64)
	}
	return packed, nil
}

// remove deletes the topologies whose ids start with the prefix. If the parts
// cannot be listed, deleting the first is enough to unlist one.
func (s *shelf) remove(ctx context.Context, prefix string) error {
	names, err := s.api.ExchangeNames(ctx, s.vhost, shelfPrefix+prefix)
	if slices.Sort(names); err != nil {
		names = []string{partName(prefix, 0)}
	}
	for _, name := range names {
		if err := s.conn.DeleteRecord(ctx, name); err != nil {
			return err
		}
	}
	return nil
}
