package s3

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/waybill-sync/waybill/internal/connector/store"
)

func connect(config *store.Config, transport *http.Transport) (*minio.Core, error) {
	region := cmp.Or(config.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
	endpoint := config.Endpoint
	if endpoint == "" {
		endpoint = "s3.amazonaws.com"
		if strings.HasPrefix(region, "cn-") {
			endpoint = "s3." + region + ".amazonaws.com.cn"
		}
	}
	if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	address, err := url.Parse(endpoint)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || strings.Trim(address.Path, "/") != "" {
		return nil, errors.New("the endpoint is not like https://host:port")
	}
	// Each step of a run is tried again as a whole, so the library need not try for long.
	return minio.NewCore(address.Host,
		&minio.Options{
			Creds:        credentialsOf(config),
			Secure:       address.Scheme == "https",
			Region:       region,
			Transport:    transport,
			MaxRetries:   3,
			BucketLookup: lookupOf(config, address.Hostname(), hasAddress),
		})
}

// lookupOf names the bucket in the host, as ChunJun does, unless no such host can be reached.
func lookupOf(config *store.Config, endpoint string, exists func(host string) bool) minio.BucketLookupType {
	switch {
	case config.Addressing == store.PathStyle:
		return minio.BucketLookupPath
	case config.Addressing == store.HostStyle:
		return minio.BucketLookupDNS
	case net.ParseIP(endpoint) != nil, !strings.Contains(endpoint, "."), strings.Contains(config.Host, "."):
	case exists(config.Host + "." + endpoint):
		return minio.BucketLookupDNS
	}
	return minio.BucketLookupAuto
}

func hasAddress(host string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_, err := net.DefaultResolver.LookupHost(ctx, host)
	return err == nil
}

// credentialsOf asks the instance's metadata service only if the job says so.
func credentialsOf(config *store.Config) *credentials.Credentials {
	switch {
	case config.User != "":
		return credentials.NewStaticV4(config.User, string(config.Password), string(config.SessionToken))
	case config.InstanceRole:
		return credentials.NewIAM("")
	}
	return credentials.NewChainCredentials([]credentials.Provider{new(credentials.EnvAWS), new(credentials.FileAWSCredentials)})
}
