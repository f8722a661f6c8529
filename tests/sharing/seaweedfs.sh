#!/bin/sh
# usage: seaweedfs.sh FOLDER PORT
#
# Becomes a SeaweedFS server that keeps its data in FOLDER and speaks S3 at http://127.0.0.1:PORT.
# It takes the nine ports from PORT on, all on loopback, and calls nobody. The last of them has TLS,
# with FOLDER/certificate.pem. The program is $WEED, or `weed` on the PATH.
#
#   key      secret          may
#   writer   writer-secret   do anything
#   reader   reader-secret   read and list
set -eu
folder=$1
port=$2

mkdir -p "$folder/data"
cd "$folder"
cat >identities.json <<'END'
{"identities": [
  {"name": "writer", "actions": ["Admin", "Read", "List", "Write"],
   "credentials": [{"accessKey": "writer", "secretKey": "writer-secret"}]},
  {"name": "reader", "actions": ["Read", "List"],
   "credentials": [{"accessKey": "reader", "secretKey": "reader-secret"}]}
]}
END

[ -e certificate.pem ] ||
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test \
    -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem

# A bare environment keeps the caller's AWS keys, proxies and SeaweedFS settings out.
exec env -i HOME="$PWD" "$(command -v "${WEED:-weed}")" -logtostderr=true server -dir=data \
  -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.peers=none \
  -master.volumeSizeLimitMB=1024 -volume.max=100 -volume.minFreeSpace=0 -volume.preStopSeconds=0 \
  -s3 -s3.config=identities.json -s3.iam=false -s3.port.iceberg=0 -s3.domainName=s3.localhost \
  -s3.localSocket=s3.sock -filer.localSocket=filer.sock \
  -s3.port="$port" -s3.port.grpc=$((port + 1)) \
  -s3.port.https=$((port + 8)) -s3.cert.file=certificate.pem -s3.key.file=key.pem \
  -master.port=$((port + 2)) -master.port.grpc=$((port + 3)) \
  -volume.port=$((port + 4)) -volume.port.grpc=$((port + 5)) \
  -filer.port=$((port + 6)) -filer.port.grpc=$((port + 7))
