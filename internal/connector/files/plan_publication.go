package files

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/store"
)

// recordPublication lists the old files anew each time, as other runs may have published since.
func (t *Target) recordPublication(ctx context.Context) error {
	p := &publication{Marker: t.config.Marker}
	var err error
	if recorded := t.stage.publication(); recorded != nil {
		p.Renames = recorded.Renames
	} else {
		p.Renames = t.renames()
		err = t.useKnownNames(ctx, p.Renames)
	}
	if err == nil && t.config.isTable() {
		err = t.planPartitions(ctx, p)
	} else if err == nil {
		var old []store.Entry
		old, err = t.oldFiles(ctx)
		t.addOld(p, "", old)
	}
	if err != nil {
		return err
	}
	return t.stage.write(ctx, slotFile{Slot: publicationSlot, Publication: p}, true)
}

// renames returns those that would be recorded.
func (t *Target) renames() (renames []rename) {
	for i, p := range t.stage.placedParts() {
		name := t.config.FileName(t.run, p.split, p.n, i)
		renames = append(renames, rename{Part: p.Name, Length: p.Length, Name: name, Partition: p.Partition, Rows: p.Rows})
	}
	return renames
}

// useKnownNames sends files to the partition that the table already has for their values, however that is spelled.
func (t *Target) useKnownNames(ctx context.Context, renames []rename) error {
	if len(t.keys) == 0 {
		return nil
	}
	names, err := t.catalog().Partitions(ctx)
	spellings := map[string][]string{}
	for _, name := range names {
		own := t.keys.respell(name)
		spellings[own] = append(spellings[own], name)
	}
	for i := range renames {
		switch known := spellings[renames[i].Partition]; {
		case len(known) > 1 && t.config.Mode == Clear:
			return config.Place{}.Errorf("the partitions %s have the same values, so replacing one would leave old rows; "+
				"remove all but one", strings.Join(known, " and "))
		case known != nil:
			renames[i].Partition = known[0]
		}
	}
	return err
}

func (t *Target) addOld(p *publication, partition string, entries []store.Entry) {
	for _, entry := range entries {
		if !t.config.Wrote(t.run, entry.Name) {
			p.Old = append(p.Old, oldEntry{Name: entry.Name, Folder: entry.Folder, Partition: partition})
		}
	}
}

// planPartitions looks at what the partitions that get files have now.
func (t *Target) planPartitions(ctx context.Context, p *publication) error {
	rows := map[string]int64{}
	for _, r := range p.Renames {
		rows[r.Partition] += r.Rows
	}
	names := slices.Sorted(maps.Keys(rows))
	at, err := placesOf(ctx, t.catalog(), t.config.Folder, names)
	if err == nil {
		err = t.catalog().CheckChange(ctx, names)
	}
	if err == nil {
		err = t.checkUnshared(ctx, at, names)
	}
	if err != nil {
		return err
	}
	for _, name := range names {
		others, err := t.othersIn(ctx, at, name)
		if err != nil {
			return err
		}
		if t.config.Mode == Clear {
			t.addOld(p, name, others)
		} else if len(others) > 0 {
			rows[name] = -1
		}
		p.Partitions = append(p.Partitions, Partition{name, rows[name]})
	}
	return nil
}

// checkUnshared fails if one of some partitions has a folder of its own choosing, and another partition has it too.
func (t *Target) checkUnshared(ctx context.Context, at places, names []string) error {
	if !slices.ContainsFunc(names, func(name string) bool { return at.folder(name) != path.Join(at.root, name) }) {
		return nil
	}
	all, err := t.catalog().Partitions(ctx)
	if err != nil {
		return err
	}
	every, err := placesOf(ctx, t.catalog(), at.root, all)
	owners := map[string]string{}
	for _, name := range names {
		owners[at.folder(name)] = name
	}
	for _, name := range slices.Concat(names, all) {
		if owner, written := owners[every.folder(name)]; err == nil && written && owner != name {
			return fmt.Errorf("the partitions %s and %s share the folder %s, so each would show the other's rows",
				owner, name, t.store.URL(every.folder(name)))
		}
	}
	return err
}

// othersIn returns what a partition's folder has that is not the run's. It fails if that may neither stay nor go.
func (t *Target) othersIn(ctx context.Context, at places, partition string) ([]store.Entry, error) {
	folder := at.folder(partition)
	entries, err := listShown(ctx, t.store, folder)
	entries = slices.DeleteFunc(entries, func(e store.Entry) bool { return t.config.Wrote(t.run, e.Name) || e.Name == t.config.Marker })
	_, registered := at.known[partition]
	for _, entry := range entries {
		url := t.store.URL(path.Join(folder, entry.Name))
		switch {
		case !registered:
			return nil, fmt.Errorf("the table has no partition %s, but its folder has %s, which a dropped or renamed partition, or an "+
				"unfinished run, may have left; add the partition, finish that run or move the file, and run the same command again", partition, url)
		case t.config.Mode == Clear && entry.Folder && !strings.HasPrefix(entry.Name, "HIVE_UNION_SUBDIR_"):
			return nil, fmt.Errorf("replacing the rows would delete the folder %s, which may be another table's or partition's; "+
				"remove it, and run the same command again", url)
		}
	}
	return entries, err
}
