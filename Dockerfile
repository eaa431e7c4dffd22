FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X github.com/waybill-sync/waybill/internal/cli.release=$VERSION" -o /waybill ./cmd/waybill \
	&& mkdir -p /root-folders/state /root-folders/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /root-folders/ /
COPY --from=build /waybill /waybill
USER 65532:65532
ENV HOME=/state XDG_STATE_HOME=/state
WORKDIR /state
VOLUME /state
ENTRYPOINT ["/waybill"]
