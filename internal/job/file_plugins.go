package job

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// filePlugins are the systems that keep files.
var filePlugins = []string{"txtfile", "hdfs", "s3", "ftp"}

const hiveDelimiter, hiveNull = "\x01", `\N`

func (p *parser) filePluginReader(job *Job, system string, n node) (r *FileReader) {
	switch system {
	case "hdfs":
		return p.hdfsReader(job, n)
	case "s3":
		return p.s3Reader(job, n)
	}
	r = p.fileReader(job, n, n.get("path").required().phrases(), ",")
	if system == "ftp" {
		r.Store = ftpStore(n)
		if p.dialect != DataX {
			r.Paths = splitAtCommas(r.Paths)
		}
	}
	return r
}

func splitAtCommas(lists []Phrase) (paths []Phrase) {
	for _, list := range lists {
		for path := range strings.SplitSeq(list.Text, ",") {
			path = strings.TrimSpace(path)
			if path != "" {
				paths = append(paths, Phrase{path, list.Place})
			}
		}
	}
	return paths
}

func (p *parser) hdfsReader(job *Job, n node) *FileReader {
	paths, delimiter := n.get("path").required().phrases(), ","
	if p.dialect != DataX {
		paths, delimiter = splitAtCommas(paths), hiveDelimiter
	}
	r := p.fileReader(job, n, paths, delimiter)
	r.Store, r.NameFilter = p.hdfsStore(n, r.Paths), filter(n.get("filterRegex"), "^(?:", ")$")
	if _, name := fileFormat(n); p.dialect != DataX && name != "csv" {
		r.Hive, r.Format.Quote, r.Format.Null = true, 0, cmp.Or(r.Format.Null, new(hiveNull))
	}
	return r
}

func filter(n node, before, after string) *regexp.Regexp {
	if !n.set() {
		return nil
	}
	pattern, err := regexp.Compile(before + n.filled() + after)
	if err != nil {
		n.fail("%v", err)
	}
	return pattern
}

func (p *parser) s3Reader(job *Job, n node) *FileReader {
	r := p.fileReader(job, n, n.get("objects", "object").required().phrases(), ",")
	r.Store, r.PathFilter = s3Store(n), filter(n.get("objectsRegex"), "", "")
	for i := range r.Paths {
		if prefix, isPrefix := strings.CutSuffix(r.Paths[i].Text, ".*"); isPrefix {
			r.Paths[i].Text = prefix + "*"
		}
	}
	if !n.get("useTextQualifier").boolean(true) {
		r.Format.Quote = 0
	}
	return r
}

func (p *parser) filePluginWriter(system string, n node) (w *FileWriter) {
	switch {
	case system == "hdfs":
		return p.hdfsWriter(n)
	case system == "s3":
		return s3Writer(n)
	case system == "ftp" && p.dialect != DataX:
		w = fileWriter(n, ",", "")
		w.readNames(n)
		p.nameAsFlinkX(w, n, n.get("path").required().path())
		w.Suffix = cmp.Or(w.Suffix, map[FileFormat]string{Delimited: ".csv", JSONLines: ".jsonl"}[w.FileFormat]+w.packedSuffix(n))
		if name := n.get("ftpFileName"); name.set() && w.Mode == Clear {
			w.Name, w.Mode = fileName(name), Overwrite
		} else if name.set() {
			w.Name = strings.TrimSuffix(fileName(name), path.Ext(name.text()))
			w.Suffix = path.Ext(name.text())
			w.Naming = ByRunAndName
		}
	default:
		w = fileWriter(n, ",", "null")
		if system == "ftp" {
			p.refuseGuess(n)
		}
		w.nameAsDataX(n, n.get("path").required().path())
	}
	if system == "ftp" {
		w.Store = ftpStore(n)
	}
	return w
}

// readNames takes only the names from column, for a header, as the peers write text whatever the types say.
func (w *FileWriter) readNames(n node) {
	w.NamedHeader = n.get("isFirstLineHeader").boolean(false)
	if w.FileFormat == Delimited && w.NamedHeader {
		w.readFields(n)
		for i := range w.Fields {
			w.Fields[i].Type = nil
		}
	}
}

// packedSuffix is FlinkX's, which goes by the compression that the job names.
func (w *FileWriter) packedSuffix(n node) string {
	if named := compressions[n.get("compress").word()]; named == Gzip || named == Bzip2 && w.FileFormat == ORC {
		return "." + string(named[:1]) + "z"
	}
	return extensions[w.Format.Compression]
}

func (p *parser) hdfsWriter(n node) (w *FileWriter) {
	n.allow("nextCheckRows", "rowGroupSize", "enableDictionary", "flushInterval")
	folder := []Phrase{{n.get("path").required().path(), n.get("path").place}}
	store := p.hdfsStore(n, folder)
	if p.dialect != DataX {
		w = fileWriter(n, hiveDelimiter, hiveNull)
		w.Suffix = cmp.Or(w.Suffix, w.packedSuffix(n))
		p.nameAsFlinkX(w, n, folder[0].Text)
	} else {
		w = fileWriter(n, hiveDelimiter, "")
		p.nameAsDataXOnHDFS(w, n, folder[0].Text)
	}
	w.Store, w.Hive = store, true
	if w.FileFormat == Delimited {
		w.readFields(n)
	}
	if w.Plain {
		w.Format.Quote = 0
	}
	return w
}

func (p *parser) nameAsDataXOnHDFS(w *FileWriter, n node, folder string) {
	p.refuseGuess(n)
	if n.get("writeMode").word() == "overwrite" {
		w.Mode = TruncateAlone // only forks have it
	}
	w.nameAsDataX(n, folder)
	if strings.Contains(w.Name, "=") && !p.dialectCertain {
		n.get("fileName").warn("starts the files' names, as in DataX; if it is a partition's folder, give --dialect flinkx")
	}
	switch w.FileFormat {
	case Parquet:
		w.Suffix = cmp.Or(w.Suffix, extensions[w.Format.Compression]+".parquet")
	case Delimited, JSONLines:
		w.Suffix = cmp.Or(w.Suffix, extensions[w.Format.Compression])
	}
}

// refuseGuess fails if the job overwrites, and nothing shows which dialect decides what that deletes.
func (p *parser) refuseGuess(n node) {
	if mode := n.get("writeMode"); mode.word() == "overwrite" && !p.dialectCertain {
		mode.fail("in FlinkX and ChunJun this empties the folder path/fileName, " +
			"while in DataX fileName starts the names of files in path, " +
			"and the job does not show which it is for; give --dialect flinkx, chunjun or datax")
	}
}

// nameAsFlinkX reads the keys by which fileName is a folder in path.
func (p *parser) nameAsFlinkX(w *FileWriter, n node, folder string) {
	partition, mode := n.get("fileName"), n.get("writeMode")
	w.setFolder(folder, partition.path())
	if slices.Contains(strings.Split(partition.text(), "/"), "..") {
		partition.fail("must be a folder within path")
	}
	w.Naming, w.MaxBytes = ByChannel, cmp.Or(w.MaxBytes, 1<<30)
	if p.dialect == ChunJun {
		w.Naming = ByRun
	}
	switch word := mode.word(); {
	case word == "append", word == "" && p.dialect == ChunJun:
		w.Mode = Append
	case word == "" && !p.dialectGiven:
		mode.fail("without it FlinkX empties the folder and ChunJun adds to it, and the job could be either's; give it, " +
			"or --dialect flinkx or chunjun")
	case word == "overwrite", word == "":
		p.refuseGuess(n)
		if strings.Trim(w.Folder, "/.") == "" {
			n.get("path").refuse("overwriting would empty the whole store")
		}
		n.get("path").refuseBlankFolder()
		partition.refuseBlankFolder()
		w.Mode = Clear
	default:
		mode.fail("unknown write mode %q; %s has overwrite and append", mode.text(), p.dialect)
	}
}

func s3Writer(n node) *FileWriter {
	w := fileWriter(n, ",", "")
	w.Store, w.Naming, w.Mode = s3Store(n), ByRunAndName, Append
	w.readNames(n)
	if _, name := fileFormat(n); name == "" {
		w.Plain = !n.get("useTextQualifier").boolean(true)
	}
	n.get("enableWriteSingleRecordAsFile").refuseIf(true, "a file for each row is not supported")
	object := n.get("object").required()
	mode := n.get("writeMode")
	single := n.get("writeSingleObject").boolean(true)
	folder, name := path.Split(path.Clean("/" + object.path()))
	if name == "" || single && strings.HasSuffix(object.text(), "/") {
		object.refuse("must be the key of an object")
	}
	w.setFolder(folder, "")
	if single {
		w.Name = name
	} else {
		w.setFolder(folder+name, "")
	}
	switch word := cmp.Or(mode.word(), "overwrite"); {
	case word == "overwrite" && single:
		w.Mode, w.Name, w.Suffix = Overwrite, name+w.Suffix, ""
	case word == "overwrite":
		object.refuseBlankFolder()
		w.Mode = Clear
	case word != "append":
		mode.fail("unknown write mode %q; use overwrite or append", mode.text())
	}
	return w
}
