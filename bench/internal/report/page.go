package report

import (
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strings"

	"gonum.org/v1/plot"
)

//go:embed page.html
var pageText string

// A chapter is a section as the page shows it.
type chapter struct {
	*Section
	Title, Description string
	Series, Charts     template.HTML
	Headings, Rows     [][]string
	Verdicts, Remarks  []string
}

func (r *Results) writePage(w io.Writer) error {
	page, err := template.New("page").Funcs(template.FuncMap{"join": strings.Join}).Parse(pageText)
	if err != nil {
		return err
	}
	var chapters []chapter
	for _, s := range r.Sections {
		grid := s.grid()
		c := chapter{
			Section: s, Title: s.title(), Description: s.description(),
			Headings: grid[:2], Rows: grid[2:], Verdicts: s.verdicts(), Remarks: s.remarks(),
		}
		if series := r.series(s); len(series) > 1 && series[0] == s {
			c.Series, err = seriesCharts(series)
		} else if len(series) < 2 && s.Skipped == "" {
			c.Charts, err = s.charts()
		}
		if err != nil {
			return err
		}
		chapters = append(chapters, c)
	}
	return page.Execute(w, map[string]any{
		"Results": r, "Answers": r.answers(), "Advice": r.advice(), "Conditions": r.conditions(), "Chapters": chapters,
	})
}

// series returns the measured steps of the series that s belongs to, if any.
func (r *Results) series(s *Section) []*Section {
	return slices.DeleteFunc(slices.Clone(r.Sections), func(other *Section) bool {
		return other.Axis == "" || other.Varied != "" || other.Skipped != "" || other.Workload != s.Workload
	})
}

func seriesCharts(series []*Section) (template.HTML, error) {
	var plots []*plot.Plot
	for _, m := range []Metric{Rate, CPU} {
		p, err := lineChart(series, m)
		if err != nil {
			return "", err
		}
		plots = append(plots, p)
	}
	text, err := svg(plots, len(plots), chartWidth*3/2, 220, "")
	return template.HTML(text), err
}

// charts shows the headline, and the two costs that matter most beside it.
func (s *Section) charts() (template.HTML, error) {
	plots := []*plot.Plot{barChart(s, s.Columns[0], s.Columns[0].label()+" (more is better)")}
	for _, m := range []Metric{P99, ProbeP99, CPU, Amplification, CPUPerGiB} {
		if len(plots) < 3 && slices.Contains(s.Columns, m) {
			plots = append(plots, barChart(s, m, m.label()+" (less is better)"))
		}
	}
	text, err := svg(plots, len(plots), chartWidth, barsHeight(len(s.Entries)), "")
	return template.HTML(text), err
}
