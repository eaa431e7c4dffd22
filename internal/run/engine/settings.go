package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// valueSettings hashes, by name, all that decides the values written and is in neither the job key nor the shape.
func (r *run) valueSettings() map[string]string {
	settings := r.job.ValueSettings()
	settings["--strict"] = fmt.Sprint(r.options.Strict)
	for i, source := range r.sources {
		written := r.sites[r.targetOf(i)].Info.Columns
		for column, from := range r.transformers[source].Columns {
			to := &written[column].Type
			settings["columns' digits after the point"] += fmt.Sprint(to.Scale, " ")
			if zone := record.CrossingZone(&from.Type, to, r.job.Casts); zone != nil {
				settings["servers' time zones"] += zone.String() + " "
			}
		}
	}
	for name, spelled := range settings {
		sum := sha256.Sum256([]byte(spelled))
		settings[name] = hex.EncodeToString(sum[:4])
	}
	return settings
}

// checkSettings compares only those that the run's release knew.
func (r *run) checkSettings(stored map[string]string) error {
	now := r.valueSettings()
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		if now[name] != stored[name] {
			return obstacleError{fmt.Errorf("a setting that decides its values has changed since it began: the %s", name)}
		}
	}
	return nil
}
