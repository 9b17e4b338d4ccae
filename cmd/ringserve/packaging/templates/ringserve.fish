# Completions for ringserve, generated from its grammar.

function __ringserve_at
    set -l path ringserve
    for word in (commandline -opc)[2..]
        if contains -- "$path $word"{{range slice . 1}} '{{.Path}}'{{end}}
            set path "$path $word"
        end
    end
    test "$path" = "$argv"
end
{{range .}}{{$complete := printf "complete -c ringserve -n '__ringserve_at %s'" .Path}}
{{- if not .TakesFiles}}
{{$complete}} -f
{{- end}}
{{- range .Children}}
{{$complete}} -a {{.Name}} -d '{{fish .Help}}'
{{- end}}
{{- range .Arguments}}{{if .Choices}}
{{$complete}} -a '{{join .Choices " "}}'
{{- end}}{{end}}
{{- range .Flags}}
{{$complete}} -l {{.Name}}{{with .Short}} -s {{.}}{{end}}
{{- if .Files}} -r -F{{else if .Placeholder}} -x{{end}}{{with .Choices}} -a '{{join . " "}}'{{end}} -d '{{fish .Summary}}'
{{- end}}
{{end -}}
