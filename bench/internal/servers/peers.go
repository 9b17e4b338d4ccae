package servers

import "fmt"

// ifHTTP2 returns settings that only an HTTP/2 job has.
func (j Job) ifHTTP2(settings string) string {
	if !j.HTTP2 {
		return ""
	}
	return settings
}

func nginx(threads bool) func(Server, Job) Setup {
	return func(s Server, j Job) Setup {
		bulk := "sendfile on; tcp_nopush on;"
		if j.TLS {
			bulk = "sendfile off; output_buffers 1 256k; tcp_nodelay off;"
		}
		if j.HTTP2 {
			bulk = "sendfile off; output_buffers 1 256k; http2_chunk_size 16k;"
		}
		if j.AllSmall {
			bulk = "sendfile off;"
		}
		if j.Kind == Upload {
			bulk = nginxUploads(j)
		}
		if j.Kind == Cold {
			if threads && j.Buffer > 0 {
				bulk = fmt.Sprintf("sendfile off; output_buffers 1 %d;", j.Buffer)
			}
			if !j.Ranges {
				bulk += " read_ahead 2m;"
			}
			if threads {
				bulk += " aio threads;"
			}
		}
		listen := "backlog=65535"
		if j.CPUs > 1 {
			listen += " reuseport"
		}
		if j.Close {
			listen += " deferred"
		}
		if j.HTTP2 {
			listen += " http2" // The directive that replaces this is unknown before nginx 1.25.1.
		}
		if j.TLS {
			listen += fmt.Sprintf(" ssl;\n        ssl_buffer_size 256k;\n        ssl_certificate %[1]q;\n        ssl_certificate_key %[1]q", j.Certificate())
		}
		// nginx closes idle connections once few slots are free, so it gets spare ones.
		slots := min(j.Connections*9/8+512, j.Descriptors)
		return Setup{
			Command: []string{s.Program, "-e", "stderr", "-c", j.ConfigFile()},
			Config: fmt.Sprintf(`daemon off;
worker_processes %d;
pid "%s/nginx.pid";
error_log stderr;
events { worker_connections %d; multi_accept on; }
http {
    access_log off;
    keepalive_requests 1000000000;
    open_file_cache max=%[4]d inactive=60s;
    client_body_temp_path "%[2]s";
    proxy_temp_path "%[2]s";
    fastcgi_temp_path "%[2]s";
    scgi_temp_path "%[2]s";
    uwsgi_temp_path "%[2]s";
    server {
        listen %[5]s %[6]s;
        root %[7]q;
        location /small/ { sendfile off; }
        location / { %[8]s }
    }
}
`, j.CPUs, j.Dir, slots, max(j.Descriptors-slots, 16), j.Addr, listen, j.Root, bulk),
		}
	}
}

func lighttpd(s Server, j Job) Setup {
	// One process takes connections for only half its descriptors, so a crowd may need more.
	slots := min(j.Connections+512, j.Descriptors/2, 65535)
	workers := max(j.CPUs, j.Connections/slots+1)
	if workers == 1 {
		workers = 0 // With zero, lighttpd runs no supervising process.
	}
	return Setup{
		Command: []string{s.Program, "-D", "-f", j.ConfigFile()},
		Config: fmt.Sprintf(`server.document-root = %q
server.bind = "%s"
server.port = %d
server.max-worker = %d
server.max-fds = %d
server.max-connections = %d
server.listen-backlog = 65535
server.max-keep-alive-requests = 65535
server.max-keep-alive-idle = 60
server.network-backend = "sendfile"
server.upload-dirs = (%q)
mimetype.assign = ("" => "application/octet-stream")
`, j.Root, j.Addr.Addr(), j.Addr.Port(), workers, j.Descriptors, slots, j.Dir) + j.ifTLS(`server.modules += ("mod_openssl")
ssl.engine = "enable"
ssl.pemfile = %q
ssl.openssl.ssl-conf-cmd = ("Ciphersuites" => "TLS_AES_128_GCM_SHA256")
`) + j.ifHTTP2(`ssl.read-ahead = "enable"
`),
	}
}

func h2o(s Server, j Job) Setup {
	return Setup{
		Command: []string{s.Program, "-c", j.ConfigFile()},
		// The usual crash handler is a Perl process, which would count as h2o's memory.
		Config: fmt.Sprintf(`num-threads: %d
max-connections: %d
http1-request-timeout: 60
crash-handler: /bin/true
listen:
  host: %s
  port: %d
%shosts:
  default:
    paths:
      /:
        file.dir: %q
`, j.CPUs, j.Connections*2+1024, j.Addr.Addr(), j.Addr.Port(),
			j.ifTLS("  ssl: {certificate-file: %[1]q, key-file: %[1]q, ocsp-update-interval: 0}\n"), j.Root) +
			j.ifHTTP2("http2-idle-timeout: 60\n"),
	}
}

func caddy(s Server, j Job) Setup {
	return Setup{
		Command: []string{s.Program, "run", "--config", j.ConfigFile(), "--adapter", "caddyfile"},
		Env:     gcEnv(j),
		Config: fmt.Sprintf(`{
	admin off
	auto_https off
	servers {
		protocols h1%s
	}
}

%s://:%d {
%s	bind %s
	root * %q
	file_server
}
`, j.ifHTTP2(" h2"), j.Scheme(), j.Addr.Port(), j.ifTLS("\ttls %[1]q %[1]q\n"), j.Addr.Addr(), j.Root),
	}
}
