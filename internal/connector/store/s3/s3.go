// Package s3 keeps files as the objects of a bucket. A folder is there while it has an object in it.
package s3

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"

	"github.com/minio/minio-go/v7"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/store"
)

// Store is a bucket.
type Store struct {
	bucket    string
	transport *http.Transport
	client    func() (*minio.Core, error)
}

var (
	_ store.Store  = (*Store)(nil)
	_ store.Putter = (*Store)(nil)
)

// New connects to nothing yet.
func New(config store.Config) *Store {
	s := &Store{bucket: config.Host, transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: store.NewLink(config.Timeout).Dial,
		MaxIdleConnsPerHost: mostIdle, IdleConnTimeout: store.Silence / 4, DisableCompression: true,
	}}
	s.client = sync.OnceValues(func() (*minio.Core, error) { return connect(&config, s.transport) })
	return s
}

func keyOf(name string) string { return strings.TrimPrefix(path.Clean("/"+name), "/") }

func prefixOf(folder string) string { return strings.TrimPrefix(keyOf(folder)+"/", "/") }

// URL implements [store.Store].
func (s *Store) URL(name string) string { return "s3://" + s.bucket + "/" + keyOf(name) }

func (s *Store) do(name string, work func(c *minio.Core, key string) error) error {
	c, err := s.client()
	if err == nil {
		err = work(c, keyOf(name))
	}
	return s.explain(name, err)
}

func (s *Store) explain(name string, err error) error {
	if err == nil {
		return nil
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	_, lost := errors.AsType[*net.OpError](err)
	switch refusal := minio.ToErrorResponse(err); {
	case refusal.Code == minio.NoSuchKey:
		err = fs.ErrNotExist
	case refusal.StatusCode >= http.StatusInternalServerError && refusal.StatusCode != http.StatusInsufficientStorage,
		refusal.StatusCode == http.StatusTooManyRequests, refusal.Code == "RequestTimeout":
		err = connector.Transient(err)
	case lost, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), strings.HasPrefix(err.Error(), "Connection closed"):
		err = connector.Transient(fmt.Errorf("the connection failed: %s", err.Error()))
	}
	return fmt.Errorf("%s: %w", s.URL(name), err)
}

func entryOf(object minio.ObjectInfo) store.Entry {
	return store.Entry{
		Name:     path.Base(object.Key),
		Folder:   strings.HasSuffix(object.Key, "/"),
		Size:     object.Size,
		Modified: object.LastModified,
		Version:  object.ETag,
	}
}

// Stat implements [store.Store].
func (s *Store) Stat(ctx context.Context, name string) (entry store.Entry, _ error) {
	err := s.do(name, func(c *minio.Core, key string) error {
		if key != "" {
			object, err := c.StatObject(ctx, s.bucket, key, minio.StatObjectOptions{})
			// An answer to HEAD has no body, so it is the listing that says what is wrong with a login or a bucket.
			if status := minio.ToErrorResponse(err).StatusCode; status/100 != 4 {
				entry = entryOf(object)
				return err
			} else if status != http.StatusNotFound {
				return errors.Join(s.firstIn(ctx, c, key), err)
			}
		}
		entry = store.Entry{Name: path.Base(key), Folder: true}
		return s.firstIn(ctx, c, prefixOf(name))
	})
	return entry, err
}

// firstIn fails unless some key has a prefix.
func (s *Store) firstIn(ctx context.Context, c *minio.Core, prefix string) error {
	for object := range c.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: prefix, MaxKeys: 1}) {
		return object.Err
	}
	if ctx.Err() != nil || prefix == "" {
		return context.Cause(ctx)
	}
	return fs.ErrNotExist
}

// List implements [store.Store].
func (s *Store) List(ctx context.Context, folder string) (entries []store.Entry, _ error) {
	err := s.do(folder, func(c *minio.Core, _ string) error {
		prefix := prefixOf(folder)
		found := prefix == ""
		for object := range c.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: prefix}) {
			if object.Err != nil {
				return object.Err
			}
			switch name := strings.TrimSuffix(strings.TrimPrefix(object.Key, prefix), "/"); {
			case object.Key == prefix: // the marker that consoles make for a folder
			case name == "" || name == "." || name == "..":
				return fmt.Errorf("the key %q is not a path", object.Key)
			default:
				entries = append(entries, entryOf(object))
			}
			found = true
		}
		if ctx.Err() != nil || found { // the listing of a context that has ended just stops
			return context.Cause(ctx)
		}
		return fs.ErrNotExist
	})
	return entries, err
}

// Open implements [store.Store].
func (s *Store) Open(ctx context.Context, name string, offset, length int64) (body io.ReadCloser, _ error) {
	err := s.do(name, func(c *minio.Core, key string) error {
		var options minio.GetObjectOptions
		err := options.SetRange(offset, offset+length-1)
		if err == nil {
			body, _, _, err = c.GetObject(ctx, s.bucket, key, options)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return download{body, s, name}, nil
}

type download struct {
	io.ReadCloser
	store *Store
	name  string
}

func (d download) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	if err != io.EOF { //nolint:errorlint // as for any reader
		err = d.store.explain(d.name, err)
	}
	return n, err
}

// Put implements [store.Putter].
func (s *Store) Put(ctx context.Context, name string, data []byte) error {
	return s.do(name, func(c *minio.Core, key string) error {
		_, err := c.PutObject(ctx, s.bucket, key, bytes.NewReader(data), int64(len(data)), checksum(data), "",
			minio.PutObjectOptions{DisableContentSha256: true})
		return err
	})
}

// MakeFolder implements [store.Store].
func (*Store) MakeFolder(context.Context, string) error { return nil }

// mostCopied is the size of the largest object that one request can copy.
var mostCopied int64 = 5 << 30

// Rename implements [store.Store]. The server makes a copy, which appears whole or not at all.
func (s *Store) Rename(ctx context.Context, from, to string) error {
	return s.do(from, func(c *minio.Core, key string) error {
		object, err := c.StatObject(ctx, s.bucket, key, minio.StatObjectOptions{})
		source := minio.CopySrcOptions{Bucket: s.bucket, Object: key}
		target := minio.CopyDestOptions{Bucket: s.bucket, Object: keyOf(to)}
		switch {
		case err != nil:
		case object.Size <= mostCopied:
			_, err = c.Client.CopyObject(ctx, target, source)
		default:
			_ = c.RemoveIncompleteUpload(ctx, s.bucket, target.Object) // of an earlier try, if the account may
			source.MatchRange, source.End = true, object.Size-1
			_, err = c.ComposeObject(ctx, target, source)
		}
		if err != nil {
			return err
		}
		return c.RemoveObject(ctx, s.bucket, key, minio.RemoveObjectOptions{})
	})
}

// Remove implements [store.Store]. It also aborts an upload that the file is the marker of.
func (s *Store) Remove(ctx context.Context, name string) error {
	return s.do(name, func(c *minio.Core, key string) error {
		if uploading, marks := strings.CutSuffix(key, uploadMarker); marks {
			// An account that may not list uploads must leave them to a lifecycle rule.
			err := c.RemoveIncompleteUpload(ctx, s.bucket, uploading)
			if err != nil && minio.ToErrorResponse(err).StatusCode/100 != 4 {
				return err
			}
		}
		return c.RemoveObject(ctx, s.bucket, key, minio.RemoveObjectOptions{})
	})
}

// RemoveFolder implements [store.Store].
func (s *Store) RemoveFolder(ctx context.Context, name string) error {
	return s.do(name, func(c *minio.Core, key string) error {
		if _, err := c.StatObject(ctx, s.bucket, key+"/", minio.StatObjectOptions{}); err != nil {
			return nil //nolint:nilerr // it has no marker, and so needs no removing
		}
		return c.RemoveObject(ctx, s.bucket, key+"/", minio.RemoveObjectOptions{})
	})
}

// Close implements [store.Store].
func (s *Store) Close() error {
	s.transport.CloseIdleConnections()
	return nil
}

// mostIdle leaves a connection for each of the most channels that a job may have.
const mostIdle = 256
