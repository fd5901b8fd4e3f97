package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	api "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/oribi-db/oribi/internal/storage"
)

const (
	// A connection on which no byte has passed for maxSilence is taken for dead.
	maxSilence   = time.Minute
	maxIdleConns = 256
)

func newClient() (*api.Client, error) {
	transport := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConns, t.MaxIdleConnsPerHost, t.IdleConnTimeout = maxIdleConns, maxIdleConns, maxSilence/2
		dial := t.DialContext
		t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dial(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return watchedConn{conn}, nil
		}
	})
	c, err := config.LoadDefaultConfig(context.Background(), config.WithHTTPClient(transport), config.WithLogger(logging.Nop{}),
		config.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute }))
	if err != nil {
		return nil, fmt.Errorf("cannot read the AWS configuration: %s", storage.Redact(err.Error()))
	}
	return api.NewFromConfig(c, func(o *api.Options) {
		o.Region = cmp.Or(o.Region, "us-east-1")
		// Few servers other than Amazon's have a DNS name for each bucket.
		o.UsePathStyle = o.BaseEndpoint != nil
		// do retries, since it must know whether an earlier attempt may have happened.
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		// TLS, or else the signature, covers a body. Not all servers know the newer checksums.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	}), nil
}

// watchedConn bounds silence and not a request's time, which depends on its size.
type watchedConn struct{ net.Conn }

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(maxSilence)) // if the connection is closed, Read says so
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(maxSilence))
	return c.Conn.Write(p)
}

// connect returns the client for a bucket, and the credentials that it will use.
func (s *store) connect(ctx context.Context, bucket string) (*api.Client, aws.Credentials, error) {
	c, err := s.client()
	if err != nil {
		return nil, aws.Credentials{}, err
	}
	if regional, ok := s.regions.Load(bucket); ok {
		c = regional.(*api.Client)
	}
	credentials, err := c.Options().Credentials.Retrieve(ctx)
	if _, fromProcess := errors.AsType[*processcreds.ProviderError](err); fromProcess {
		// Its error may quote what the program printed.
		err = errors.New("the profile's credential_process failed")
	}
	if err != nil {
		err = fmt.Errorf("no credentials for S3; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or AWS_PROFILE, or give the machine a role: %w", err)
	}
	return c, credentials, err
}
