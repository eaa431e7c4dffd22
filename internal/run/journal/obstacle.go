package journal

import (
	"errors"

	"github.com/waybill-sync/waybill/internal/connector"
)

type obstacleError struct{ error }

// Obstacle marks an error as the reason why a run cannot be resumed.
func Obstacle(err error) error { return obstacleError{err} }

// IsObstacle reports whether an error is such a reason, as opposed to a failure to find out.
func IsObstacle(err error) bool {
	_, obstacle := errors.AsType[obstacleError](err)
	return obstacle || errors.Is(err, connector.ErrChanged) || errors.Is(err, ErrUndecided) ||
		errors.Is(err, connector.ErrNoTable) || errors.Is(err, connector.ErrNoColumn)
}
