package attempt

import (
	"testing"

	"golang.org/x/time/rate"
)

func TestAShareOfARateFollowsTheAttemptsThatAreLeft(t *testing.T) {
	share, reshare := NewThrottle(2, 0, 4).Share(4)
	if share.rows.Limit() != rate.Limit(0.5) || share.rows.Allow() || share.bytes != nil {
		t.Errorf("a quarter of 2 rows a second is %v, with %v saved up", share.rows.Limit(), share.rows.Tokens())
	}
	reshare(1)
	if share.rows.Limit() != 2 {
		t.Errorf("the last attempt has %v rows a second", share.rows.Limit())
	}
}
