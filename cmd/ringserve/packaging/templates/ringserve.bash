# Completions for ringserve, generated from its grammar.

_ringserve() {
	local cur=${COMP_WORDS[COMP_CWORD]} prev=${COMP_WORDS[COMP_CWORD - 1]}
	local command=ringserve word words flags files
	# Bash makes three words of --flag=value.
	if [[ $cur == = ]]; then
		cur=
	elif [[ $prev == = ]]; then
		prev=${COMP_WORDS[COMP_CWORD - 2]}
	fi
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		case "$command $word" in
{{- range slice . 1}}
		'{{.Path}}') command+=" $word" ;;
{{- end}}
		esac
	done

	case $command in
{{- range .}}
	'{{.Path}}')
		case $prev in
{{- range .Flags}}{{if .Placeholder}}
		{{join .Spellings " | "}}) {{if .Files}}files=1{{else}}words='{{join .Choices " "}}'{{end}} ;;
{{- end}}{{end}}
		*)
			flags='{{range .Flags}} --{{.Name}}{{end}}'
			words='{{range .Children}} {{.Name}}{{end}}{{range .Arguments}}{{range .Choices}} {{.}}{{end}}{{end}}'
{{- if .TakesFiles}}
			files=1
{{- end}}
			;;
		esac
		;;
{{- end}}
	esac

	if [[ $flags && $cur == -* ]]; then
		words=$flags files=
	fi
	mapfile -t COMPREPLY < <(compgen ${files:+-f} -W "$words" -- "$cur")
	[[ -z $files ]] || compopt -o filenames 2>/dev/null
	return 0
}

complete -F _ringserve ringserve
