package s3

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"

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
			Creds:      credentialsOf(config),
			Secure:     address.Scheme == "https",
			Region:     region,
			Transport:  transport,
			MaxRetries: 3,
		})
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
