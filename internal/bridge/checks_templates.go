package bridge

import (
	"context"
	"fmt"

	"github.com/topicbridge/topicbridge/internal/journal"
)

// checkReloadedTemplates holds a new config against the plan in effect. v is nil for a vhost that is not served yet.
func checkReloadedTemplates(ctx context.Context, v *vhost, wanted journal.Wanted) error {
	if v == nil {
		return wanted.CheckTemplates(nil)
	}
	last := v.journal.Versions().Plan()
	if !wanted.InvolvesTemplates(last) {
		return nil
	}
	if err := v.api.Observe(ctx, &wanted, v.target, last); err != nil {
		return err
	}
	return v.checkTemplates(wanted, last)
}

// checkTemplates also refuses a change of topics that the bridge would have to make blind. While
// the twins have subscriptions for both, only reading them tells which twins a topic reaches.
func (v *vhost) checkTemplates(wanted journal.Wanted, last *journal.Plan) error {
	wanted.KeepsTaxonomy = false // to see what the config asks for
	if err := wanted.CheckTemplates(last); err != nil {
		return err
	}
	if last == nil || v.twins.admin != nil || !wanted.InvolvesTemplates(last) {
		return nil
	}
	next, err := wanted.Next(last)
	if err != nil {
		return err
	}
	if changed := last.Superseded(next); len(changed) > 0 {
		return fmt.Errorf("this config changes the topics of exchange %q, and without SEMP the bridge cannot tell old subscriptions "+
			"from new ones: give the target a semp block, whose user need only read, and restart", changed[0].Name)
	}
	return nil
}
