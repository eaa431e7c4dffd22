package web

import (
	"fmt"
	"math"
	"time"

	"github.com/waybill-sync/waybill/internal/ledger/board"
)

// A chart has a bar for each run, placed in percentages so that it fits any width.
type chart struct {
	Heading     string
	Top, Middle string
	First, Last time.Time
	Bars        []bar
}

type bar struct {
	*board.Slot
	Value               string
	X, Y, Width, Height string
}

func percentage(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }

// countScale returns a round number at or above another, whose half is round too.
func countScale(most float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(max(most, 1))))
	for _, steps := range []float64{1, 2, 3, 4, 6, 8} {
		if top := steps * unit; top >= most && math.Mod(top, 2) == 0 {
			return top
		}
	}
	return 10 * unit
}

func secondsScale(most float64) float64 {
	for _, unit := range []float64{3600, 60, 1} {
		if most > unit {
			return unit * countScale(most/unit)
		}
	}
	return countScale(most*1000) / 1000
}

func newChart(
	heading string, slots []*board.Slot, scale func(most float64) float64, value func(*board.Slot) float64,
	spell func(float64) string,
) *chart {
	const fewestPlaces, filled, leastHeight = 14, 0.72, 0.015
	var most float64
	for _, slot := range slots {
		most = max(most, value(slot))
	}
	top, places := scale(most), float64(max(len(slots), fewestPlaces))
	c := &chart{Heading: heading, Top: spell(top), Middle: spell(top / 2), First: slots[0].DueAt, Last: slots[len(slots)-1].DueAt}
	for i, slot := range slots {
		// The newest is at the right, and one of no rows can still be seen.
		height, place := max(value(slot)/top, leastHeight), places-float64(len(slots)-i)
		c.Bars = append(c.Bars, bar{
			slot, spell(value(slot)), percentage((place + (1-filled)/2) / places), percentage(1 - height),
			percentage(filled / places), percentage(height),
		})
	}
	return c
}
