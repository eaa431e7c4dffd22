package testserver

import (
	"context"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/connector/store/s3"
)

const bucket, accessKey = "lake", "example-access-key"

// S3Domain is the one under which MinIO takes the first part of a host for a bucket. No name server has it.
const S3Domain = "s3.test"

func minioClient(s *server) (*minio.Client, error) {
	return minio.New(s.address(), &minio.Options{Creds: credentials.NewStaticV4(accessKey, Password, ""), MaxRetries: 1})
}

var startMinIO = sync.OnceValues(func() (*server, error) {
	program, err := tool("minio-server-*/bin/minio")
	if err != nil {
		return nil, err
	}
	s, err := newServer(syscall.SIGKILL)
	if err != nil {
		return nil, err
	}
	client, err := minioClient(s)
	if err != nil {
		return nil, err
	}
	s.ready = func() error { return client.MakeBucket(context.Background(), bucket, minio.MakeBucketOptions{}) }
	env := []string{
		"MINIO_ROOT_USER=" + accessKey, "MINIO_ROOT_PASSWORD=" + Password, "MINIO_UPDATE=off", "MINIO_BROWSER=off",
		"MINIO_API_ODIRECT=off", "MINIO_DRIVE_SYNC=off", "MINIO_DOMAIN=" + S3Domain,
	}
	return s, s.launch(env, program, "server", "--quiet", "--address", s.address(), s.path("data"))
})

// S3 returns a prefix in a bucket of MinIO's.
func S3(t testing.TB) *Lake {
	t.Helper()
	s := requireLake(t, startMinIO)
	config := store.Config{
		Protocol: store.S3,
		Host:     bucket,
		Endpoint: "http://" + s.address(),
		User:     accessKey,
		Password: Password,
		Timeout:  store.Silence,
	}
	return newLake(t, s, config, s3.New(config), "/")
}

// Uploads returns the keys in an S3 folder whose uploads have been neither completed nor aborted.
func (l *Lake) Uploads() (keys []string) {
	l.t.Helper()
	client, err := minioClient(l.server)
	l.must(err)
	for upload := range client.ListIncompleteUploads(l.t.Context(), bucket, "", true) {
		l.must(upload.Err)
		if strings.HasPrefix("/"+upload.Key, l.Folder) {
			keys = append(keys, upload.Key)
		}
	}
	return keys
}
