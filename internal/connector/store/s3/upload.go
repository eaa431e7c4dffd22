package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/waybill-sync/waybill/internal/connector/store"
)

// uploadMarker ends the name of an empty object beside each upload in parts. Not every server
// can list uploads by a prefix, so it is by its marker that an abandoned one is found.
const uploadMarker = ".waybill-upload"

// partSize doubles every thousand parts, since an object may have only ten thousand.
func partSize(parts int) int { return 8 << 20 << (parts / 1000) }

func checksum(data []byte) string {
	sum := md5.Sum(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}

type upload struct {
	ctx   context.Context
	store *Store
	name  string
	// id is empty until the first part is full, and once the upload has ended.
	id    string
	parts []minio.CompletePart
	part  []byte
}

// Create implements [store.Store].
func (s *Store) Create(ctx context.Context, name string) (store.Upload, error) {
	return &upload{ctx: ctx, store: s, name: name}, nil
}

func (u *upload) Write(p []byte) (written int, _ error) {
	for written < len(p) {
		size := partSize(len(u.parts))
		n := min(len(p)-written, size-len(u.part))
		if len(u.part)+n > size/8 && cap(u.part) < size {
			u.part = append(make([]byte, 0, size), u.part...)
		}
		u.part, written = append(u.part, p[written:written+n]...), written+n
		if len(u.part) == size {
			if err := u.send(); err != nil {
				return written, err
			}
		}
	}
	return written, nil
}

func (u *upload) send() error {
	if u.id == "" {
		if err := u.store.Put(u.ctx, u.name+uploadMarker, nil); err != nil {
			return err
		}
	}
	return u.store.do(u.name, func(c *minio.Core, key string) (err error) {
		if u.id == "" {
			u.id, err = c.NewMultipartUpload(u.ctx, u.store.bucket, key, minio.PutObjectOptions{})
			if err != nil {
				return err
			}
		}
		part, err := c.PutObjectPart(u.ctx, u.store.bucket, key, u.id, len(u.parts)+1, bytes.NewReader(u.part),
			int64(len(u.part)),
			minio.PutObjectPartOptions{Md5Base64: checksum(u.part), DisableContentSha256: true})
		u.parts, u.part = append(u.parts, minio.CompletePart{PartNumber: len(u.parts) + 1, ETag: part.ETag}), u.part[:0]
		return err
	})
}

func (u *upload) Commit(bool) error {
	if u.id == "" {
		return u.store.Put(u.ctx, u.name, u.part)
	}
	if len(u.part) > 0 {
		if err := u.send(); err != nil {
			return err
		}
	}
	return u.store.do(u.name, func(c *minio.Core, key string) error {
		if _, err := c.CompleteMultipartUpload(u.ctx, u.store.bucket, key, u.id, u.parts, minio.PutObjectOptions{}); err != nil {
			return err
		}
		u.id = ""
		return c.RemoveObject(u.ctx, u.store.bucket, key+uploadMarker, minio.RemoveObjectOptions{})
	})
}

func (u *upload) Abort() {
	if u.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), 5*time.Second)
	defer cancel()
	// If this fails, the upload goes with its marker.
	_ = u.store.do(u.name, func(c *minio.Core, key string) error {
		return c.AbortMultipartUpload(ctx, u.store.bucket, key, u.id)
	})
	u.id = ""
}
