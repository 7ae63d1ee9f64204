package assumptions

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/sandbox"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

func plainStage(t *testing.T) *stage { return newStage(t, sandbox.Options{}, misbehaviour{}) }

func (s *stage) set(path semp.Path, attributes semp.Object) {
	s.t.Helper()
	s.must(s.admin.Update(s.t.Context(), path, attributes))
}

func (s *stage) spoolUsed() int64 {
	vpn, err := s.admin.Get(context.Background(), home.in(semp.Monitor))
	if err != nil {
		s.t.Error(err)
	}
	return number(vpn, "msgSpoolUsage")
}

// occupy has a queue of the user's hold that many bytes.
func (s *stage) occupy(bytes int) {
	s.addQueue("backlog")
	s.must(s.inject(topicside.Destination{Name: "backlog", Queue: true}, padded("real", bytes)))
}

func TestARunIsSmallAndLeavesOnlyItsReplies(t *testing.T) {
	t.Parallel()
	var scratchPasswords sync.Map
	s := newStage(t, sandbox.Options{}, misbehaviour{asked: func(_ *stage, r *request) {
		scratchPasswords.Store(text(r.body, "password"), true)
	}})
	got := s.try(t.Context())
	got.assert(t, outcomes{"": pass})
	s.assertHolds()

	requests, endpoints := locked(s, func() int { return s.requests }), locked(s, func() int { return s.mostEndpoints })
	t.Logf("%d requests, %d endpoints at most", requests, endpoints)
	if requests > 30*semp.DefaultRate || endpoints > 10 {
		t.Errorf("it took %d requests and %d endpoints", requests, endpoints)
	}

	replies := func(id string) string { return fmt.Sprint(got.of(id).Replies) }
	assertSays(t, replies("missing-refuses"), "SMF AD ack response error (amqp:not-allowed, info {})")
	assertSays(t, replies("semp-codes"), `"code":10`)
	assertSays(t, replies(idHeartbeats), "platform:")
	encoded, err := json.Marshal(got)
	s.must(err)
	scratchPasswords.Delete("")
	scratchPasswords.Store(adminPassword, true)
	scratchPasswords.Store(bridgePassword, true)
	for password := range scratchPasswords.Range {
		if strings.Contains(string(encoded), password.(string)) {
			t.Errorf("the checks hold the password %s", password)
		}
	}
}

func TestWhatCannotBeSetUpIsNotChecked(t *testing.T) {
	t.Parallel()
	defaultACL := home.path(semp.Config, target.ACLProfile, "default")
	sideBySide(t, map[string]func(*testing.T){
		"the user of one VPN, with passwords and a strict profile": func(t *testing.T) {
			s := newStage(t, sandbox.Options{CheckLogins: true}, misbehaviour{})
			s.broker.SEMP.Username = "tenant"
			s.set(home.in(semp.Config), semp.Object{"authenticationBasicType": "internal"})
			s.set(home.path(semp.Config, target.ClientProfile, "default"), semp.Object{"rejectMsgToSenderOnNoSubscriptionMatchEnabled": true})
			s.must(s.admin.Create(t.Context(), home.path(semp.Config, target.ClientUsername), semp.Object{"clientUsername": "bridge", "password": bridgePassword, "enabled": true}))
			got := s.try(t.Context())
			got.assert(t, outcomes{"": pass, "profile-refuses": unknown})
			assertSays(t, got.of("profile-refuses").Fix, "global access")
			s.assertHolds("bridge")
		},
		"a user who may only read": func(t *testing.T) {
			s := plainStage(t)
			s.broker.SEMP.Username = "viewer"
			got := s.try(t.Context())
			got.assert(t, onlyGroundwork)
			assertSays(t, got.of("order").Fix, fixRights)
		},
		"a wrong SEMP password": func(t *testing.T) {
			s := plainStage(t)
			s.broker.SEMP.Password = "wrong"
			s.try(t.Context()).assert(t, outcomes{"": unknown, idHeartbeats: pass})
		},
		"no AMQP login": func(t *testing.T) {
			s := plainStage(t)
			s.set(defaultACL, semp.Object{"clientConnectDefaultAction": "disallow"})
			s.try(t.Context()).assert(t, outcomes{"": unknown, idPrivate: pass, removal.id: pass})
			s.assertHolds()
		},
		"an ACL against publishing, and then its fix": func(t *testing.T) {
			s := plainStage(t)
			s.rows = slices.Concat(routing, selectors, logins)
			s.set(defaultACL, semp.Object{"publishTopicDefaultAction": "disallow"})
			for _, topic := range []string{topicRoot + "/>", queueTopicRoot + "/>"} {
				got := s.try(t.Context())
				got.assert(t, onlyGroundwork)
				assertSays(t, got.of("order").Fix, topic)
				s.must(s.admin.Create(t.Context(), defaultACL.Join("publishTopicExceptions"), semp.Object{"publishTopicExceptionSyntax": "smf", "publishTopicException": topic}))
			}
			got := s.try(t.Context())
			got.assert(t, outcomes{"": pass, "reply-topic": unknown, "temporary-queue": unknown})
			assertSays(t, got.of("reply-topic").Fix, replyTopicRoot+"/>")
			if !got.of("acl-refuses").Needed {
				t.Error("a bridge with a narrow ACL does not need it to refuse")
			}
		},
		"an ACL against subscribing": func(t *testing.T) {
			s := plainStage(t)
			s.rows = selectors
			s.set(defaultACL, semp.Object{"subscribeTopicDefaultAction": "disallow"})
			s.try(t.Context()).assert(t, outcomes{"": pass, "endpoint-starts-empty": unknown, "endpoint-keeps-filter": unknown, "monitor-shows-filter": unknown})
		},
		"passwords that are checked elsewhere": func(t *testing.T) {
			s := plainStage(t)
			s.rows = logins
			s.set(home.in(semp.Config), semp.Object{"authenticationBasicType": "ldap"})
			got := s.try(t.Context())
			got.assert(t, outcomes{"": pass, "acl-refuses": unknown, "profile-refuses": unknown})
			if got.of("acl-refuses").Needed {
				t.Error("a bridge that may publish anywhere needs ACLs to refuse")
			}
		},
		"a broker that stops taking messages": func(t *testing.T) {
			var frozen atomic.Bool
			s := newStage(t, sandbox.Options{}, misbehaviour{
				asked: func(_ *stage, r *request) {
					if strings.Contains(text(r.body, "queueName"), table[len(groundwork)].id) {
						frozen.Store(true)
					}
				},
				publishing: func(*passage, *amqp.Message) {
					if frozen.Load() {
						<-t.Context().Done()
					}
				},
			})
			s.timing.answer = 3 * time.Second
			got := s.try(t.Context())
			got.assertNoneFails(t)
			got.assert(t, outcomes{"order": unknown, "full-refuses": unknown})
			s.assertHolds()
		},
	})
}

func TestItSparesWhatOthersShare(t *testing.T) {
	t.Parallel()
	withoutLargeMessages := outcomes{"": pass, "full-refuses": unknown, "full-refuses-for-all": unknown, "never-drops": unknown, "monitor-shows-full": unknown}
	sideBySide(t, map[string]func(*testing.T){
		"a nearly full VPN": func(t *testing.T) {
			s := plainStage(t)
			s.rows = refusals
			s.set(home.in(semp.Config), semp.Object{"maxMsgSpoolUsage": int64(4)})
			s.occupy(megabyte)
			got := s.try(t.Context())
			got.assert(t, withoutLargeMessages)
			assertSays(t, got.of("full-refuses").Observed, "3.0 MB free")
			s.assertHolds("backlog")
		},
		"a broker that another VPN has nearly filled": func(t *testing.T) {
			s := newStage(t, sandbox.Options{MaxBytes: 3 * megabyte}, misbehaviour{})
			s.occupy(2 * megabyte)
			useOtherVPNsPort(s)
			s.broker.VPN = "other"
			got := s.try(t.Context())
			got.assert(t, outcomes{"": unknown, idHeartbeats: pass, removal.id: pass})
			assertSays(t, got.of("order").Observed, "1.0 MB free")
		},
		"a nearly full broker that the user cannot see": func(t *testing.T) {
			s := newStage(t, sandbox.Options{MaxBytes: 700_000}, misbehaviour{})
			s.broker.SEMP.Username = "tenant"
			got := s.try(t.Context())
			got.assertNoneFails(t)
			got.assert(t, outcomes{"full-refuses": unknown, "never-drops": unknown})
			s.assertHolds()
		},
		"a broker that ignores quotas": func(t *testing.T) {
			var most atomic.Int64
			s := newStage(t, sandbox.Options{}, misbehaviour{asked: func(s *stage, r *request) {
				overriding("maxMsgSpoolUsage", nil, int64(5000)).asked(s, r)
				used := s.spoolUsed()
				most.Store(max(most.Load(), used))
			}})
			s.rows = refusals
			s.try(t.Context())
			t.Logf("%d bytes at most", most.Load())
			if most.Load() <= megabyte || most.Load() > trialBytes {
				t.Errorf("it held %d bytes", most.Load())
			}
		},
		"few endpoints": func(t *testing.T) {
			s := newStage(t, sandbox.Options{MaxEndpoints: 5}, misbehaviour{})
			s.try(t.Context()).assert(t, outcomes{"": pass})
			if most := locked(s, func() int { return s.mostEndpoints }); most > 4 {
				t.Errorf("it took %d of 5 endpoints", most)
			}
			s.addQueue("one more")
			got := s.try(t.Context())
			got.assert(t, outcomes{"": unknown, idHeartbeats: pass, removal.id: pass})
			assertSays(t, got.of("order").Observed, "1 of its 5 endpoints")
		},
		"subscribers of everything": func(t *testing.T) {
			s := plainStage(t)
			s.addQueue("all", ">", "*/>", "*/*/*/*")
			s.addQueue("audit", "#P2P/QUE/>", "!"+queueTopicRoot+"/>")
			s.addQueue("#DEAD_MSG_QUEUE")
			s.try(t.Context()).assert(t, outcomes{"": pass})
			if used := s.spoolUsed(); used != 0 {
				t.Errorf("they got %d bytes", used)
			}
		},
		"a subscriber of the scratch topics": func(t *testing.T) {
			s := plainStage(t)
			s.addQueue("system", "$*/>")
			s.try(t.Context()).assert(t, outcomes{"": unknown, idPrivate: fail, idHeartbeats: pass, removal.id: pass})
			if published := locked(s, func() int { return s.published }); published != 0 {
				t.Errorf("it sent %d messages", published)
			}
		},
		"more queues than it reads": func(t *testing.T) {
			s := newStage(t, sandbox.Options{MaxEndpoints: 200}, misbehaviour{})
			s.rows = logins
			for i := range mostQueuesRead + 1 {
				s.addQueue(fmt.Sprint("q", i))
			}
			s.try(t.Context()).assert(t, outcomes{"": pass, idPrivate: unknown})
		},
	})
}

func TestAnInterruptionLeavesNothing(t *testing.T) {
	t.Parallel()
	cases := map[string]func(*testing.T){}
	for _, at := range []struct {
		collection string
		creation   int32
	}{{"/queues", 1}, {"/queues", 2}, {"/queues", 10}, {"/subscriptions", 9}, {"/topicEndpoints", 1}, {"/aclProfiles", 1}, {"/clientProfiles", 1}, {"/clientUsernames", 2}} {
		cases[fmt.Sprintf("while creation %d in %s is on its way", at.creation, at.collection[1:])] = func(t *testing.T) {
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			var creations atomic.Int32
			passed := make(chan struct{})
			var slow atomic.Pointer[request]
			s := newStage(t, sandbox.Options{}, misbehaviour{
				asked: func(_ *stage, r *request) {
					if r.is(http.MethodPost, at.collection) && creations.Add(1) == at.creation {
						slow.Store(r)
						interrupt()
						time.Sleep(300 * time.Millisecond) // time for a hasty removal to overtake it
					}
				},
				answering: func(r *request, answer string) string {
					if r == slow.Load() {
						close(passed)
					}
					return answer
				},
			})
			s.rows = slices.Concat(logins, selectors, routing)
			got := s.try(ctx)
			<-passed
			s.assertHolds()
			got.assertNoneFails(t)
			got.assert(t, outcomes{removal.id: pass})
			interrupted := func(c checkup.Check) bool { return c.Outcome == unknown && c.Observed == "interrupted" }
			if !slices.ContainsFunc(got, interrupted) {
				t.Error("no check says that it was interrupted")
			}
		}
	}
	cases["before it begins"] = func(t *testing.T) {
		ctx, interrupt := context.WithCancel(t.Context())
		interrupt()
		plainStage(t).try(ctx).assert(t, outcomes{"": unknown})
	}
	sideBySide(t, cases)
}

func TestACreationThatIsNeverAnsweredIsReported(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	s := newStage(t, sandbox.Options{}, misbehaviour{asked: func(_ *stage, r *request) {
		if r.is(http.MethodPost, "/queues") {
			interrupt()
			<-t.Context().Done()
		}
	}})
	s.timing.cleanup = 2 * time.Second
	got := s.try(ctx)
	got.assert(t, outcomes{removal.id: fail})
	assertSays(t, got.of(removal.id).Observed, `/lease/q"`)
}

func TestTheNextRunRemovesWhatAKilledOneLeft(t *testing.T) {
	t.Parallel()
	var killed atomic.Bool
	s := newStage(t, sandbox.Options{}, misbehaviour{asked: func(_ *stage, r *request) {
		if killed.Load() && r.method == http.MethodDelete {
			r.swallow()
		}
	}})
	s.rows = slices.Concat(logins, selectors)
	usersOwn := []string{"tb-doctor-queue", "topicbridge-doctor/notes/for/me"}
	for _, name := range usersOwn {
		s.addQueue(name)
	}
	killed.Store(true)
	s.try(t.Context())
	killed.Store(false)
	s.addQueue(leaseOf(newRunID()).name) // of one that was killed at its start
	left := len(s.objects(home)) - len(usersOwn)

	got := s.try(t.Context())
	got.assert(t, outcomes{"": pass})
	assertSays(t, got.of(removal.id).Observed, fmt.Sprintf("removed %d objects", left))
	s.assertHolds(usersOwn...)
}

func TestTwoRunsAtOnceLeaveEachOtherAlone(t *testing.T) {
	t.Parallel()
	isLease := func(r *request) bool { return strings.Contains(r.path, "lease") }
	cases := map[string]func(*testing.T){}
	for name, pausesAt := range map[string]func(*request) bool{
		"before the first has bound its lease": func(r *request) bool { return r.is(http.MethodPost, "/subscriptions") },
		"in the middle of the first":           func(r *request) bool { return r.is(http.MethodPost, "/clientUsernames") },
	} {
		cases[name] = func(t *testing.T) {
			paused, resume, finished := make(chan struct{}), make(chan struct{}), make(chan struct{})
			var pausing, resuming atomic.Bool
			s := newStage(t, sandbox.Options{}, misbehaviour{asked: func(_ *stage, r *request) {
				switch {
				case pausesAt(r) && pausing.CompareAndSwap(false, true):
					close(paused)
					<-resume
				case pausing.Load() && r.method == http.MethodDelete && isLease(r) && resuming.CompareAndSwap(false, true):
					// The second has made all its trials.
					close(resume)
					<-finished
				}
			}})
			s.rows = slices.Concat(logins, selectors)
			go func() {
				defer close(finished)
				s.try(t.Context()).assert(t, outcomes{"": pass})
			}()
			<-paused
			second := s.try(t.Context())
			<-finished
			second.assert(t, outcomes{"": pass})
			if said := second.of(removal.id).Observed; said != "" {
				t.Errorf("the second run %s", said)
			}
			s.assertHolds()
		}
	}
	sideBySide(t, cases)
}

func TestHeartbeatsNeedOnlyComeForTheLastTimeout(t *testing.T) {
	t.Parallel()
	const tooShortForTheSandbox = 3 * time.Millisecond
	v := tryHeartbeats(t.Context(), plainStage(t).direct, []time.Duration{tooShortForTheSandbox, 2 * time.Second})
	if v.outcome != pass {
		t.Errorf("%s: %s", v.outcome, v.observed)
	}
}
