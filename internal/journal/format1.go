package journal

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/mapper"
)

// Format 1 is a list of stored plans, each named by the time in milliseconds, which
// serves as its number. One holds the stages and the topology, but no options and no target.
const format1Prefix = amqpside.ReservedPrefix + "plan."

var format1Head = regexp.MustCompile(`^` + regexp.QuoteMeta(format1Prefix) + `\d{13}-[0-9a-f]{16}\.0$`)

func (j *Journal) readFormat1(ctx context.Context, listed listing, number int64, known Versions) (*Version, error) {
	// All that are listed are still needed.
	oldest := listed.numbers()[0]
	v := &Version{Number: number, Since: number, Oldest: oldest, Reached: oldest, ReadAt: time.UnixMilli(number), format1: true}
	if i := slices.IndexFunc(known, func(other *Version) bool { return other.Number == number }); i >= 0 {
		v.Plan = known[i].Plan
		if known[i].Oldest == oldest {
			return known[i], nil
		}
		return v, nil
	}

	head := listed.heads[number]
	text, err := j.join(ctx, head, 1, func(_ amqpside.Table, i int64) string {
		return strings.TrimSuffix(head, "0") + strconv.FormatInt(i, 10)
	})
	if err != nil {
		return nil, err
	}
	var stages map[string]Stage // without those that are mirrored
	topology, err := decodeLineAndTopology(text, j.vhost, &stages)
	if err != nil {
		return nil, err
	}
	inputs := Inputs{Options: j.format1.options(topology), SharesVPN: j.format1.Plan.SharedRoot != "", Stages: map[string]Stage{}}
	for _, q := range topology.Queues {
		stage, cutOver := stages[q.Name]
		// Whatever wrote this format gave per-process queues a twin.
		if !cutOver && modeWithTwin(q, inputs.Options) == mapper.Skip {
			continue
		}
		if !cutOver {
			stage = Mirrored
		}
		options := inputs.Options.Queues[q.Name]
		options.Mode = stage.Mode()
		inputs.Stages[q.Name], inputs.Options.Queues[q.Name] = stage, options
	}
	v.Plan, err = newPlan(inputs, topology, nil)
	return v, err
}
