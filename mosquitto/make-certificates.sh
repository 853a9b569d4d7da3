#!/bin/sh
# Makes a site's own authority (ca.crt, for every client) and the broker's certificate, valid for ten years.
# Run again in the same folder, it keeps the authority, so clients need no change.
set -eu

if [ $# -lt 2 ]; then
    echo "Usage: $0 FOLDER NAME...    (every host name and address that clients use for the broker)" >&2
    exit 2
fi
mkdir -p "$1"
cd "$1"
shift

names=
for name; do
    case $name in
        *:*) kind=IP ;;
        *[!0-9.]*) kind=DNS ;;
        *) kind=IP ;;
    esac
    names="${names:+$names,}$kind:$name"
done

certificate() {
    file=$1
    shift
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 3650 \
        -subj "/CN=fermsense $file" -keyout "$file.key" -out "$file.crt" "$@"
    chmod 644 "$file.crt"
}

[ -e ca.key ] || certificate ca -addext keyUsage=critical,keyCertSign
certificate broker -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE \
    -addext extendedKeyUsage=serverAuth -addext "subjectAltName=$names"
echo "Made $PWD/broker.crt for $names. Give ca.crt to the nodes, and keep ca.key safe." >&2
