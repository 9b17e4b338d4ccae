#compdef ringserve
# Completions for ringserve, generated from its grammar.

local command=ringserve
local -a paths=({{range slice . 1}} '{{.Path}}'{{end}} )
local -i i=2
# Take the command's own words out, so that _arguments counts only its arguments.
while (( i < CURRENT )); do
	if (( ${paths[(Ie)$command $words[i]]} )); then
		command+=" $words[i]"
		words[i]=()
		(( CURRENT-- ))
	else
		(( i++ ))
	fi
done

{{define "action"}}{{if .Files}}_files{{else if .Choices}}({{join .Choices " "}}){{else}} {{end}}{{end -}}

case $command in
{{- range .}}
'{{.Path}}')
{{- if .Children}}
	local -a children=(
{{- range .Children}}
		'{{.Name}}:{{zsh .Help}}'
{{- end}}
	)
{{- end}}
	local -a specs=(
{{- range $flag := .Flags}}{{range .Spellings}}
		'{{if $flag.Repeatable}}*{{end}}{{.}}{{if $flag.Placeholder}}{{if eq (len .) 2}}+{{else}}={{end}}{{end}}[{{zsh $flag.Summary}}]
{{- if $flag.Placeholder}}:{{zsh $flag.Placeholder}}:{{template "action" $flag}}{{end}}'
{{- end}}{{end}}
{{- if .Children}}
		':command:{_describe command children{{if .TakesFiles}}; _files{{end}}}'
{{- else}}{{range .Arguments}}
		'{{if .Repeatable}}*{{end}}:{{zsh .Placeholder}}:{{template "action" .}}'
{{- end}}{{end}}
	)
	_arguments -s -S $specs
	;;
{{- end}}
esac
