package journal

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/random"
)

// Reader reads the records that a journal is stored in.
type Reader interface {
	List(ctx context.Context) ([]string, error)
	// Read returns ErrNoRecord if there is none of that name.
	Read(ctx context.Context, name string) (amqpside.Table, error)
}

// Writer changes records.
type Writer interface {
	// Create returns ErrConflict if the record exists with another token.
	Create(ctx context.Context, name string, record amqpside.Table) error
	Delete(ctx context.Context, name string) error
	Has(ctx context.Context, name string) (bool, error)
}

// ErrNoRecord is a Reader's answer for a record that is not there.
var ErrNoRecord = errors.New("no such record")

// A version is gzipped and spread over records. Its head is written last and
// removed first, so that it is listed only while it is whole.
const (
	prefix        = amqpside.ReservedPrefix + "journal."
	formatVersion = int64(2)
	partSize      = 72_000 // in base64, it still fits one frame
	// tokenField is the one argument that RabbitMQ compares when an exchange is declared again.
	tokenField = "alternate-exchange"

	// cutOverName exists once any queue has left the stage mirrored. It can be seen without the management API.
	cutOverName = prefix + "cutover"
	// The fence is a stored plan that the release with format 1 cannot read, so that it changes nothing.
	fenceNumber = 9_999_999_999_999
	fenceName   = format1Prefix + "9999999999999-0000000000000000.0"
)

var (
	headPattern   = regexp.MustCompile(`^` + regexp.QuoteMeta(prefix) + `\d+$`)
	numberPattern = regexp.MustCompile(`^(?:` + regexp.QuoteMeta(prefix) + `|` + regexp.QuoteMeta(format1Prefix) + `)(\d+)`)
)

func headName(number int64) string { return prefix + strconv.FormatInt(number, 10) }

// WasCutOver reports whether the vhost has a journal in which some queue has left the stage mirrored.
func WasCutOver(ctx context.Context, w Writer) (bool, error) { return w.Has(ctx, cutOverName) }

// listing sorts out the names of the records.
type listing struct {
	heads map[int64]string
	// numbered holds every record that belongs to a version.
	numbered        map[string]int64
	fenced, cutOver bool
}

func newListing(names []string) listing {
	l := listing{heads: map[int64]string{}, numbered: map[string]int64{}, fenced: slices.Contains(names, fenceName), cutOver: slices.Contains(names, cutOverName)}
	for _, name := range names {
		match := numberPattern.FindStringSubmatch(name)
		if match == nil {
			continue
		}
		number, _ := strconv.ParseInt(match[1], 10, 64)
		l.numbered[name] = number
		if headPattern.MatchString(name) || format1Head.MatchString(name) && name != fenceName && l.heads[number] == "" {
			l.heads[number] = name
		}
	}
	return l
}

func (l listing) numbers() []int64 { return slices.Sorted(maps.Keys(l.heads)) }

func (l listing) has(number int64) bool { return l.heads[number] != "" }

// removeBefore goes in ascending order, heads first.
func (j *Journal) removeBefore(ctx context.Context, w Writer, oldest int64) error {
	numbered := j.listing.numbered
	for _, name := range slices.SortedFunc(maps.Keys(numbered), func(a, b string) int {
		return cmp.Or(cmp.Compare(numbered[a], numbered[b]), strings.Compare(a, b))
	}) {
		if numbered[name] >= oldest {
			break
		}
		if err := w.Delete(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (j *Journal) write(ctx context.Context, w Writer, v *Version) error {
	empty := amqpside.Table{"format_version": formatVersion}
	if !j.listing.fenced {
		if err := w.Create(ctx, fenceName, empty); err != nil {
			return err
		}
	}
	if !j.listing.cutOver && len(v.Plan.CutOver()) > 0 {
		if err := w.Create(ctx, cutOverName, empty); err != nil {
			return err
		}
	}

	packed, err := pack(v)
	if err != nil {
		return err
	}
	token := headName(v.Number) + "." + random.Token()
	parts := slices.Collect(slices.Chunk(packed, partSize))
	for i, part := range slices.Backward(parts) {
		name := fmt.Sprint(token, ".", i)
		record := amqpside.Table{"format_version": formatVersion, "parts": int64(len(parts)), "data": base64.StdEncoding.EncodeToString(part)}
		if i == 0 {
			name, record[tokenField] = headName(v.Number), token
		}
		if err := w.Create(ctx, name, record); err != nil {
			return err
		}
	}
	return nil
}

func pack(v *Version) ([]byte, error) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	err := json.NewEncoder(zip).Encode(v)
	if err == nil {
		_, err = zip.Write(v.Plan.encoded)
	}
	err = errors.Join(err, zip.Close())
	return packed.Bytes(), err
}

// read takes a version, or just its plan, from known if it is there.
func (j *Journal) read(ctx context.Context, listed listing, number int64, known Versions) (*Version, error) {
	if i := slices.IndexFunc(known, func(v *Version) bool { return v.Number == number && v.Migrated() }); i >= 0 {
		return known[i], nil
	}
	head := listed.heads[number]
	if format1Head.MatchString(head) {
		return j.readFormat1(ctx, listed, number, known)
	}
	text, err := j.join(ctx, head, formatVersion, func(first amqpside.Table, i int64) string { return fmt.Sprint(first[tokenField], ".", i) })
	if err != nil {
		return nil, err
	}
	line, encoded, _ := bytes.Cut(text, []byte("\n"))
	v := new(Version)
	if err := json.Unmarshal(line, v); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(known, func(other *Version) bool { return bytes.Equal(other.Plan.encoded, encoded) }); i >= 0 {
		v.Plan = known[i].Plan
		return v, nil
	}
	v.Plan, err = decodePlan(encoded, j.vhost)
	return v, err
}

// join reads the parts that begin with a head, and unpacks them.
func (j *Journal) join(ctx context.Context, head string, format int64, partName func(first amqpside.Table, i int64) string) ([]byte, error) {
	first, err := j.reader.Read(ctx, head)
	if err != nil {
		return nil, err
	}
	if first["format_version"] != format {
		return nil, fmt.Errorf("it is of format %v, which takes a newer topicbridge", first["format_version"])
	}
	var packed []byte
	parts, _ := first["parts"].(int64)
	for i := range parts {
		record := first
		if i > 0 {
			if record, err = j.reader.Read(ctx, partName(first, i)); err != nil {
				return nil, err
			}
		}
		data, _ := record["data"].(string)
		if packed, err = base64.StdEncoding.AppendDecode(packed, []byte(data)); err != nil {
			return nil, err
		}
	}
	zip, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(zip)
}
