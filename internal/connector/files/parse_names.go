package files

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/format"
)

// nameAsDataX reads the keys by which fileName starts the names of the files.
func (w *Writer) nameAsDataX(n config.Node, folder string) {
	w.SetFolder(folder, "")
	w.Name = ParseName(n.Get("fileName").Required())
	mode := n.Get("writeMode").Required()
	for _, known := range []Mode{Truncate, Append, NonConflict} {
		if w.Mode == "" && mode.Word() == strings.ToLower(string(known)) {
			w.Mode = known
		}
	}
	if w.Mode == "" {
		mode.Refuse("unknown write mode %q; use truncate, append or nonConflict", mode.Text())
	}
}

func nameAsDataXOnHDFS(w *Writer, n config.Node, folder string) {
	refuseGuess(n)
	if n.Get("writeMode").Word() == "overwrite" {
		w.Mode = TruncateAlone // only forks have it
	}
	w.nameAsDataX(n, folder)
	if strings.Contains(w.Name, "=") && !n.File.DialectCertain {
		n.Get("fileName").Warn("is used as the start of each file's name, as in DataX; " +
			"if it is a partition's folder, give --dialect flinkx")
	}
	switch w.FileFormat {
	case format.Parquet:
		w.Suffix = cmp.Or(w.Suffix, w.Format.Compression.Extension()+".parquet")
	case format.Delimited, format.JSONLines:
		w.Suffix = cmp.Or(w.Suffix, w.Format.Compression.Extension())
	}
}

// nameAsFlinkX reads the keys by which fileName is a folder in path.
func nameAsFlinkX(w *Writer, n config.Node, folder string) {
	partition, mode := n.Get("fileName"), n.Get("writeMode")
	w.SetFolder(folder, partition.Path())
	if slices.Contains(strings.Split(partition.Text(), "/"), "..") {
		partition.Fail("must be a folder within path")
	}
	w.Naming, w.MaxBytes = ByChannel, cmp.Or(w.MaxBytes, 1<<30)
	if n.Dialect() == config.ChunJun {
		w.Naming = ByRun
	}
	switch word := mode.Word(); {
	case word == "append", word == "" && n.Dialect() == config.ChunJun:
		w.Mode = Append
	case word == "" && !n.File.DialectGiven:
		mode.Fail("without it FlinkX empties the folder and ChunJun adds to it, and the job could be either's; give it, " +
			"or --dialect flinkx or chunjun")
	case word == "overwrite", word == "":
		refuseGuess(n)
		if strings.Trim(w.Folder, "/.") == "" {
			n.Get("path").Refuse("overwriting would empty the whole store")
		}
		n.Get("path").RefuseBlankFolder()
		partition.RefuseBlankFolder()
		w.Mode = Clear
	default:
		mode.Fail("unknown write mode %q; %s has overwrite and append", mode.Text(), n.Dialect())
	}
}

// refuseGuess fails if the job overwrites, and nothing shows which dialect decides what that deletes.
func refuseGuess(n config.Node) {
	if mode := n.Get("writeMode"); mode.Word() == "overwrite" && !n.File.DialectCertain {
		mode.Fail("in FlinkX and ChunJun this empties the folder path/fileName, " +
			"while in DataX fileName starts the names of files in path, " +
			"and the job does not show which it is for; give --dialect flinkx, chunjun or datax")
	}
}

// ParseName reads a file's name, or a part of one.
func ParseName(n config.Node) string {
	name := n.Path()
	if strings.ContainsAny(name, "/\\\x00") || name != "" && strings.Trim(name, ". ") == "" {
		n.Fail("must be a plain name; folders belong in path")
	}
	return name
}

func nameAsFlinkXOnFTP(w *Writer, n config.Node) {
	nameAsFlinkX(w, n, n.Get("path").Path())
	extensions := map[format.Type]string{format.Delimited: ".csv", format.JSONLines: ".jsonl"}
	w.Suffix = cmp.Or(w.Suffix, extensions[w.FileFormat]+w.packedSuffix(n))
	switch name := n.Get("ftpFileName"); {
	case !name.Set():
	case w.Mode == Clear:
		w.Name, w.Mode = ParseName(name), Overwrite
	default:
		w.Suffix = path.Ext(name.Text())
		w.Name = strings.TrimSuffix(ParseName(name), w.Suffix)
		w.Naming = ByRunAndName
	}
}
