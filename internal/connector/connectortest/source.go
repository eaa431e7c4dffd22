// Package connectortest is the conformance suite. A connector joins it by calling
// [TestSource] and [TestTarget], or [TestDatabase].
package connectortest

import (
	"context"
	"encoding/json"
	"errors"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A SourceSuite describes a source to test.
type SourceSuite struct {
	// Open returns a source whose first column counts from 1 to rows.
	Open func(t *testing.T, rows int) connector.Source
	// AllocationsPerRow is what a driver costs that cannot be kept from allocating.
	AllocationsPerRow float64
}

const manyRows = 20_000

// TestSource checks the contract of [connector.Source]. Its tests count
// allocations, so it must not run in parallel with others.
func TestSource(t *testing.T, suite SourceSuite) {
	t.Helper()
	source := suite.Open(t, manyRows)
	t.Cleanup(func() { check(t, errors.Join(source.Close(), source.Close())) })

	t.Run("splits hold each row once", func(t *testing.T) {
		for _, channels := range []int{1, 3, 8} {
			wantIDs(t, ReadAll(t, source, channels), manyRows)
		}
	})
	t.Run("few rows", func(t *testing.T) {
		for _, rows := range []int{0, 1, 2} {
			small := suite.Open(t, rows)
			wantIDs(t, ReadAll(t, small, 4), rows)
			check(t, small.Close())
		}
	})
	if _, confirms := source.(connector.Confirmer); confirms {
		t.Run("only a whole reading is confirmed", func(t *testing.T) { testConfirm(t, suite) })
	}
	t.Run("an emitter's error ends the read, and the source goes on", func(t *testing.T) {
		errFull := errors.New("full")
		out := emitter(source, func(*connector.Block) error { return errFull })
		if err := source.Read(t.Context(), plan(t, source, 1)[0], out); !errors.Is(err, errFull) {
			t.Errorf("Read returned %v, want the emitter's error", err)
		}
		wantIDs(t, ReadAll(t, source, 1), manyRows)
	})
	t.Run("a cancelled read is no success", func(t *testing.T) {
		split := plan(t, source, 1)[0]
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := source.Read(ctx, split, emitter(source, func(*connector.Block) error { return nil })); err == nil {
			t.Error("Read returned nil")
		}
	})
	t.Run("no allocation for each row", func(t *testing.T) {
		splits := plan(t, source, 1)
		out := emitter(source, func(*connector.Block) error { return nil })
		wantFewAllocations(t, suite.AllocationsPerRow, func() {
			for _, split := range splits {
				check(t, source.Read(t.Context(), split, out))
			}
		})
	})
}

func testConfirm(t *testing.T, suite SourceSuite) {
	for _, rows := range []int{0, 1, 600} {
		source := suite.Open(t, rows)
		t.Cleanup(func() { check(t, source.Close()) })
		read := Readings(t, source, 3)
		if answer := Confirm(t, source, read); answer != (connector.Confirmation{}) {
			t.Errorf("a whole reading of %d rows is doubted: %s", rows, answer.Doubt)
		}
		for i, reading := range read {
			// A source that is read whole in one statement has no other witness than the end of its result.
			if reading.Rows == 0 || len(read) == 1 {
				continue
			}
			if Confirm(t, source, slices.Delete(slices.Clone(read), i, i+1)).Doubt == "" {
				t.Errorf("%d rows are confirmed without %s", rows, reading.Label)
			}
			if Confirm(t, source, slices.Insert(slices.Clone(read), i, reading)).Doubt == "" {
				t.Errorf("%d rows are confirmed with %s read twice", rows, reading.Label)
			}
		}
	}
}

// Readings plans a source, has it count its rows if it can, and reads every split.
func Readings(t *testing.T, source connector.Source, channels int) []connector.Reading {
	t.Helper()
	splits := plan(t, source, channels)
	var identity *record.Hasher
	if counter, counts := source.(connector.RowCounter); counts {
		check(t, counter.Count(t.Context()))
		omitted := slices.Repeat([]bool{true}, len(source.Columns()))
		for _, column := range counter.Identity() {
			omitted[column] = false
		}
		identity = record.NewHasher(source.Columns(), omitted)
	}
	read := make([]connector.Reading, len(splits))
	for i, split := range splits {
		reading := &read[i]
		out := emitter(source, func(block *connector.Block) error {
			reading.Rows += int64(block.Len())
			for row := 0; identity != nil && row < block.Len(); row++ {
				reading.Identities.Add(identity.Hash(block.Rows(0, block.Len()), row))
			}
			return nil
		})
		check(t, source.Read(t.Context(), split, out))
		check(t, out.Flush())
		reading.Split = split
		reading.View = out.View()
		reading.Extent = out.Extent()
	}
	return read
}

// Confirm returns the answer of a source that is a [connector.Confirmer].
func Confirm(t *testing.T, source connector.Source, read []connector.Reading) connector.Confirmation {
	t.Helper()
	confirmer, confirms := source.(connector.Confirmer)
	if !confirms {
		t.Fatalf("%s cannot confirm a reading", source.Name())
	}
	answer, err := confirmer.Confirm(t.Context(), read)
	check(t, err)
	return answer
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantFewAllocations judges work on manyRows rows, allowing for what each call costs.
func wantFewAllocations(t *testing.T, perRow float64, work func()) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	if got := float64(after.Mallocs-before.Mallocs) / manyRows; got > perRow+0.1 {
		t.Errorf("%.2f allocations for each row, want %v", got, perRow)
	}
}

func emitter(source connector.Source, use func(*connector.Block) error) *connector.Emitter {
	return connector.NewEmitter(connector.NewBlock(len(source.Columns())), 100,
		func(block *connector.Block) (*connector.Block, error) {
			err := use(block)
			block.Reset()
			return block, err
		})
}

// plan returns splits that have been stored and loaded.
func plan(t *testing.T, source connector.Source, channels int) (splits []connector.Split) {
	t.Helper()
	planned, err := source.Plan(t.Context(), connector.PlanOptions{Channels: channels, FindKey: true})
	check(t, err)
	stored, err := json.Marshal(planned)
	check(t, err)
	check(t, json.Unmarshal(stored, &splits))
	return splits
}

// ReadAll returns every row of a source, and fails the test if one has a flaw.
func ReadAll(t *testing.T, source connector.Source, channels int) [][]record.Value {
	t.Helper()
	splits := plan(t, source, channels)
	parts := make([][][]record.Value, len(splits))
	var group errgroup.Group
	group.SetLimit(channels)
	for i, split := range splits {
		group.Go(func() error {
			out := emitter(source, func(block *connector.Block) error {
				if len(block.Flaws) > 0 {
					return errors.Join(errors.New("a row has a flaw"), block.Flaws[0].Err)
				}
				for row := range block.Len() {
					values := make([]record.Value, block.Width())
					for column := range values {
						values[column] = block.Value(row, column)
						values[column].B = slices.Clone(values[column].B)
					}
					parts[i] = append(parts[i], values)
				}
				return nil
			})
			return errors.Join(source.Read(t.Context(), split, out), out.Flush())
		})
	}
	check(t, group.Wait())
	return slices.Concat(parts...)
}

func idOf(row []record.Value) int {
	id, _ := strconv.Atoi(row[0].String())
	return id
}

func wantIDs(t *testing.T, rows [][]record.Value, count int) {
	t.Helper()
	slices.SortFunc(rows, func(a, b []record.Value) int { return idOf(a) - idOf(b) })
	if len(rows) != count {
		t.Fatalf("%d rows, want %d", len(rows), count)
	}
	for i, row := range rows {
		if idOf(row) != i+1 {
			t.Fatalf("row %d has the id %s", i+1, row[0])
		}
	}
}
