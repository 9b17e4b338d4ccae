package media

// builtIn is in mime.types format. Source code, settings and checksums are plain text, because
// browsers display plain text and download types that they do not know.
const builtIn = `
# The web
text/html                        html htm shtml
text/css                         css
text/javascript                  js mjs cjs
application/json                 json map
application/ld+json              jsonld
application/manifest+json        webmanifest
application/wasm                 wasm
application/xhtml+xml            xhtml
application/xml                  xml xsd xsl xslt pom
application/atom+xml             atom
application/rss+xml              rss
font/woff                        woff
font/woff2                       woff2
font/ttf                         ttf
font/otf                         otf
font/collection                  ttc
application/vnd.ms-fontobject    eot

# Text
text/plain                       txt text log conf cfg ini list lst rst adoc tex bib diff patch
text/plain                       c h cc cpp hpp go rs py rb pl java sh bash ps1 bat
text/plain                       asc md5 sha1 sha256 sha512 md5sum sha256sum sha512sum
text/plain                       dsc changes buildinfo repo spec
text/plain                       yaml yml toml sql properties service mk cmake lock sfv sha224 sha384 sha1sum
text/markdown                    md markdown
text/csv                         csv
text/tab-separated-values        tsv
text/calendar                    ics
text/vcard                       vcf

# Images
image/apng                       apng
image/avif                       avif
image/bmp                        bmp
image/gif                        gif
image/heic                       heic
image/heif                       heif
image/jp2                        jp2
image/jpeg                       jpg jpeg jpe jfif
image/jxl                        jxl
image/png                        png
image/svg+xml                    svg svgz
image/tiff                       tif tiff
image/vnd.microsoft.icon         ico
image/webp                       webp

# Video, with its playlists and subtitles
video/mp4                        mp4 m4v
video/iso.segment                m4s
video/mp2t                       ts m2ts mts
video/mpeg                       mpg mpeg
video/ogg                        ogv
video/quicktime                  mov
video/webm                       webm
video/x-matroska                 mkv
video/x-msvideo                  avi
video/x-ms-wmv                   wmv
video/x-flv                      flv
video/3gpp                       3gp
application/vnd.apple.mpegurl    m3u8
application/dash+xml             mpd
application/x-subrip             srt
text/vtt                         vtt

# Sound
audio/aac                        aac
audio/flac                       flac
audio/midi                       mid midi
audio/mp4                        m4a m4b
audio/mpeg                       mp3
audio/ogg                        ogg oga opus
audio/wav                        wav
audio/webm                       weba
audio/x-aiff                     aif aiff
audio/x-matroska                 mka
audio/x-mpegurl                  m3u

# Archives
application/gzip                 gz tgz
application/zstd                 zst tzst
application/x-xz                 xz txz
application/x-bzip2              bz2 tbz2
application/x-lz4                lz4
application/x-lzip               lz
application/x-lzma               lzma
application/x-tar                tar
application/x-cpio               cpio
application/x-7z-compressed      7z
application/vnd.rar              rar
application/zip                  zip whl nupkg

# Mirrors
application/x-iso9660-image              iso
application/x-apple-diskimage            dmg
application/x-qemu-disk                  qcow2
application/vnd.debian.binary-package    deb udeb ddeb
application/x-rpm                        rpm
application/vnd.android.package-archive  apk
application/java-archive                 jar war
application/x-msi                        msi
application/vnd.ms-cab-compressed        cab
application/efi                          efi
application/x-xpinstall                  xpi
application/x-bittorrent                 torrent
application/x-zsync                      zsync
application/metalink+xml                 metalink
application/metalink4+xml                meta4
application/pgp-signature                sig sign
application/pkix-cert                    cer
application/pkix-crl                     crl
application/x-x509-ca-cert               crt der
application/x-pem-file                   pem

# Data and models. Weights have no registered types.
application/octet-stream             bin img safetensors gguf onnx pt pth ckpt npy npz tflite
application/jsonl                    jsonl
application/x-ndjson                 ndjson
application/geo+json                 geojson
application/x-ipynb+json             ipynb
application/cbor                     cbor
application/vnd.apache.parquet       parquet
application/vnd.apache.arrow.file    arrow feather
application/vnd.sqlite3              sqlite sqlite3
application/vnd.pmtiles              pmtiles
application/x-hdf5                   h5 hdf5
application/x-netcdf                 nc
application/gpx+xml                  gpx
application/vnd.google-earth.kml+xml kml
model/gltf+json                      gltf
model/gltf-binary                    glb
model/obj                            obj
model/stl                            stl
model/vnd.usdz+zip                   usdz

# Documents
application/pdf                  pdf
application/epub+zip             epub
application/postscript           ps eps
application/rtf                  rtf
application/msword               doc
application/vnd.ms-excel         xls
application/vnd.ms-powerpoint    ppt
application/vnd.oasis.opendocument.text          odt
application/vnd.oasis.opendocument.spreadsheet   ods
application/vnd.oasis.opendocument.presentation  odp
application/vnd.openxmlformats-officedocument.wordprocessingml.document    docx
application/vnd.openxmlformats-officedocument.spreadsheetml.sheet          xlsx
application/vnd.openxmlformats-officedocument.presentationml.presentation  pptx
`
