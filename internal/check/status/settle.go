package status

import (
	"context"
	"errors"
	"time"

	"github.com/topicbridge/topicbridge/internal/retry"
)

// settling is how long a healthy bridge may take to act on what is new.
const settling = 3 * time.Second

// untilSettled looks again for a while. The last look stands, settled or not.
func untilSettled(ctx context.Context, look func() (settled bool, err error)) error {
	unsettled := errors.New("unsettled")
	err := retry.For(ctx, settling, func(err error) bool { return errors.Is(err, unsettled) }, func() error {
		settled, err := look()
		if err == nil && !settled {
			return unsettled
		}
		return err
	})
	if errors.Is(err, unsettled) {
		return nil
	}
	return err
}
