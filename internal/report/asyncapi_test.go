package report

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// The module e2e/oracles checks the documents against AsyncAPI's schemas.

func writeCatalogue(t *testing.T, configFile string) string {
	t.Helper()
	c, err := estate.LoadConfig(configFile)
	if err != nil {
		t.Fatal(err)
	}
	e, err := estate.Load(t.Context(), c, nil)
	if err != nil {
		t.Fatal(err)
	}
	return render(t, New(e, nil).WriteAsyncAPI)
}

func oddCatalogue(t *testing.T) (document apiDocument) {
	t.Helper()
	if err := json.Unmarshal([]byte(writeCatalogue(t, "testdata/catalogue.hcl")), &document); err != nil {
		t.Fatal(err)
	}
	return document
}

func assertSame(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s:\n got %q\nwant %q", what, got, want)
	}
}

func describeDestination(d apiDestination) string {
	return strings.Join(strings.Fields(fmt.Sprintln(d.Vhost, d.Type, d.Queue.Name, d.TopicEndpoint, d.Queue.AccessType,
		slices.Concat(d.Queue.Subscriptions, d.Subscriptions), d.Selector, d.Verdict)), " ")
}

func TestAsyncAPIOfTheExample(t *testing.T) {
	t.Parallel()
	compareGolden(t, "taxonomy.asyncapi.json", writeCatalogue(t, "../../configs/taxonomy.hcl"))
}

func TestAsyncAPIIsStableAndKeepsSecrets(t *testing.T) {
	t.Parallel()
	first := writeCatalogue(t, "testdata/catalogue.hcl")
	for range 5 {
		if writeCatalogue(t, "testdata/catalogue.hcl") != first {
			t.Fatal("two runs differ")
		}
	}
	for _, private := range []string{"s3cret", "broker.example"} {
		if strings.Contains(first, private) {
			t.Errorf("it has %q", private)
		}
	}
}

func TestAsyncAPIHasAChannelForEachExchangeWithTopics(t *testing.T) {
	t.Parallel()
	channels := oddCatalogue(t).Channels
	const odd = "idle/{100__32e48995}/{a_b}/{a_b_2}/{key}/{key_2}"
	const strange = "{_23a_b_2F__9afffe82}/{key}"
	assertSame(t, "channels", slices.Sorted(maps.Keys(channels)),
		"bulletins", "forms", odd, "news/{key}", "shipments/parcel/{size}/{step_name}", "unread", strange)
	if t.Failed() {
		return
	}
	assertSame(t, "a fixed level's value", channels[strange].Parameters["_23a_b_2F__9afffe82"].Schema.Enum, "%23a {b}?%2Fé")
	if text := channels[odd].Parameters["a_b_2"].Description; !strings.Contains(text, "`a.b`") {
		t.Errorf("a renamed parameter does not name its header: %s", text)
	}
	news := channels["news/{key}"]
	assertSame(t, "servers", news.Servers, "default", "vhost-uk_branch-6a73ba73")
	assertSame(t, "examples", news.Parameters["key"].Schema.Examples, "k", "sport/golf", "uk")
	assertSame(t, "enum", news.Parameters["key"].Schema.Enum)
}

func TestAsyncAPIListsTwinsWhereTheySubscribe(t *testing.T) {
	t.Parallel()
	document := oddCatalogue(t)
	twinsOf := func(channel string) []string {
		return mapped(document.Channels[channel].Consume.Bindings.Solace.Destinations, describeDestination)
	}
	assertSame(t, "news", twinsOf("news/{key}"),
		"/ queue by-hand nonexclusive [!news/secret/> */k news/>] differs",
		"/ queue sport exclusive [news/sport/golf news/sport/*/final] exact",
		"uk branch queue sport nonexclusive [news/uk news/uk/>] exact")
	assertSame(t, "forms", twinsOf("forms"),
		"/ queue by-consumer nonexclusive [forms forms/>] kind = 'visa' exact",
		"/ topic by-endpoint [forms] kind = 'tax' exact",
		"/ queue by-hand nonexclusive [*/k] differs")
	assertSame(t, "the others", mapped(document.OtherTwins, describeDestination),
		"/ queue by-hand nonexclusive [!news/secret/> */k elsewhere/a/b news/>] differs",
		"/ queue jobs nonexclusive [] exact",
		"/ queue shard nonexclusive [] unknown")
}

func TestAQueueWithOnlyExceptionsIsInNoChannel(t *testing.T) {
	t.Parallel()
	var index channelIndex
	channel := new(apiChannel)
	index.add(&mapper.ExchangePlan{Layout: mapper.Template{Levels: []mapper.TopicLevel{{Text: "news"}}}}, channel)
	var document apiDocument
	document.addTwin(apiTwin{Queue: Queue{Subscriptions: []string{"!news/a"}}}, &index)
	if listed := channel.Consume.Bindings.Solace.Destinations; len(listed) != 0 || len(document.OtherTwins) != 1 {
		t.Errorf("in the channel: %v; others: %v", listed, document.OtherTwins)
	}
}

func TestExamplesAreTheFirstFewInAnyOrder(t *testing.T) {
	t.Parallel()
	var p apiParameter
	for _, value := range strings.Split("zayxbwcvdueafagahaiaj", "") {
		p.addExample([]topicside.Level{{Text: value}})
	}
	assertSame(t, "examples", p.Schema.Examples, strings.Split("abcdefghij", "")...)
}

// sequences returns every run of one to length levels.
func sequences(length int, levels ...string) []string {
	all := slices.Clone(levels)
	if length > 1 {
		for _, rest := range sequences(length-1, levels...) {
			all = append(all, mapped(levels, func(first string) string { return first + "/" + rest })...)
		}
	}
	return all
}

func TestTheChannelIndexAgreesWithMayMatch(t *testing.T) {
	t.Parallel()
	exchanges := []*mapper.ExchangePlan{{Name: "default", Layout: mapper.Template{Levels: []mapper.TopicLevel{{Text: "b"}}}}}
	for _, template := range []string{"a", "a/b", "a/{key}", "ab/{header.h}", "{header.h}/b", "a/{header.h}/ab", "b/{header.h}/{key}"} {
		options := mapper.ExchangeOptions{TopicTemplate: template}
		layout, err := options.Template()
		if err != nil {
			t.Fatal(err)
		}
		exchanges = append(exchanges, &mapper.ExchangePlan{Name: template, Layout: layout, Keyed: layout.Has(mapper.KeyLevels), ExchangeOptions: options})
	}
	var index channelIndex
	for _, x := range exchanges {
		index.add(x, &apiChannel{Description: x.Name})
	}
	for _, head := range sequences(4, "a", "b", "a*", "*") {
		for _, text := range []string{head, head + "/>"} {
			var want []string
			for _, x := range exchanges {
				if x.MayMatch(text) {
					want = append(want, x.Name)
				}
			}
			got := mapped(index.overlapping(topicside.ParseSubscription(text)), func(c *apiChannel) string { return c.Description })
			slices.Sort(got)
			slices.Sort(want)
			assertSame(t, text, got, want...)
		}
	}
}
