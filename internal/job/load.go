package job

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/job/loosejson"
)

// MaxFileBytes is the size of the largest job file, after variables are filled in.
const MaxFileBytes = 4 << 20

// Options are what a command line adds to a job file.
type Options struct {
	// Variables fill the file's placeholders.
	Variables map[string]string
	// Dialect, if set, overrides the guess.
	Dialect Dialect
	// Launcher, if set, is the peer whose flags the command line has.
	Launcher Dialect
	// ChunJunMaxRows is chunjun.dirty-data.max-rows.
	ChunJunMaxRows *int64
	// KeepReferences leaves ${env:NAME} and ${file:PATH} as they are, for a job that runs elsewhere.
	KeepReferences bool
}

// Load reads the job at a path or an http(s) URL, and tells secrets of the
// passwords in it. Every error holds an [*Error].
func Load(ctx context.Context, location string, options Options, secrets *secret.Scrubber) (*Job, error) {
	name, open := location, func() (io.ReadCloser, error) { return os.Open(location) }
	if strings.HasPrefix(location, "http://") || strings.HasPrefix(location, "https://") {
		address, err := url.Parse(location)
		if err != nil {
			return nil, Place{}.Errorf("the job's URL is malformed")
		}
		name = address.Scheme + "://" + address.Host + address.Path
		open = func() (io.ReadCloser, error) { return download(ctx, location) }
	}
	data, err := readLimited(open)
	if err != nil {
		return nil, Place{File: name}.Errorf("cannot read the job: %w", err)
	}
	return Parse(name, data, options, secrets)
}

func readLimited(open func() (io.ReadCloser, error)) (data []byte, err error) {
	file, err := open()
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, MaxFileBytes+1))
	}
	// Both wrappers repeat the location, and a URL may hold a password.
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathErr.Err
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return nil, urlErr.Err
	}
	return data, err
}

func download(ctx context.Context, location string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Timeout: 30 * time.Second}).Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, errors.Join(fmt.Errorf("the server answered %s", response.Status), response.Body.Close())
	}
	return response.Body, nil
}

// Parse is [Load] for a file that has been read.
func Parse(name string, data []byte, options Options, secrets *secret.Scrubber) (*Job, error) {
	text, err := decode(name, data)
	if err != nil {
		return nil, err
	}
	// Only DataX fills $name, but the dialect shows only in a parsed file.
	root, err := parseFilled(name, text, options.Variables, false)
	if err != nil && options.Dialect != FlinkX && options.Dialect != ChunJun {
		root, err = parseFilled(name, text, options.Variables, true)
	}
	if err != nil {
		return nil, err
	}
	dialect, evidence := chooseDialect(root, options)
	root, err = parseFilled(name, text, options.Variables, dialect == DataX)
	if err != nil {
		return nil, err
	}
	if err := learnSecrets(root, name, options.KeepReferences, secrets); err != nil {
		return nil, err
	}

	p := &parser{dialect: dialect, options: options, secrets: secrets, asked: map[*loosejson.Node]map[string]bool{}}
	p.dialectGiven = options.Dialect != "" || options.Launcher != ""
	p.dialectCertain = options.Dialect != "" || signsOf(root).agreeOn(dialect, p.dialectGiven)
	p.template = withBlanksLeft(name, text, options.Variables)
	job := p.job(node{p, root, Place{File: name, Line: root.Line}})
	if err := p.err(); err != nil {
		return nil, err
	}
	p.warnOfUnknownKeys()
	if increment := job.Increment(); increment != nil {
		increment.Upserts = job.Effects().Upserts
	}
	job.Path, job.Dialect, job.Evidence, job.Warnings = name, dialect, evidence, p.warnings
	job.Recipe = (Recipe{Path: name, Text: data, Options: options})
	if job.Name == "" {
		job.Name = strings.TrimSuffix(filepath.Base(name), filepath.Ext(name))
		job.NamedByFile = true
	}
	return job, nil
}

func decode(name string, data []byte) (string, error) {
	place := Place{File: name}
	if len(data) > MaxFileBytes {
		return "", tooLarge(place)
	}
	if !bytes.HasPrefix(data, []byte("\xef\xbb\xbf")) {
		// Windows tools save UTF-16, always with a byte-order mark.
		data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	for line := range bytes.Lines(data) {
		place.Line++
		if !utf8.Valid(line) {
			return "", place.Errorf("the job is not UTF-8; save it as UTF-8")
		}
	}
	text := strings.TrimPrefix(string(data), "\ufeff")
	if strings.TrimSpace(text) == "" {
		return "", Place{File: name}.Errorf("the job file is empty")
	}
	return text, nil
}

func tooLarge(place Place) error {
	return place.Errorf("the job is larger than the limit of %d MiB", MaxFileBytes>>20)
}

func parseFilled(name, text string, variables map[string]string, dataX bool) (*loosejson.Node, error) {
	text, ok := fill(text, variables, dataX)
	if !ok {
		return nil, tooLarge(Place{File: name})
	}
	root, err := loosejson.Parse(text)
	if syntax, ok := errors.AsType[*loosejson.SyntaxError](err); ok {
		return nil, Place{name, syntax.Line, syntax.Path}.Errorf("syntax error at column %d: %s", syntax.Column, syntax.Cause)
	}
	return root, err
}
