package report

import (
	"bytes"
	"fmt"
	"image/color"
	"io"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/ringserve/ringserve/bench/internal/servers"
)

const (
	chartWidth   = 270
	barPitch     = 17
	longestLabel = 24
)

var colours = map[string]color.RGBA{
	"uring": {0x00, 0x5f, 0xb8, 0xff}, "epoll": {0x56, 0xb4, 0xe9, 0xff}, "floor": {0xcf, 0xd3, 0xd8, 0xff},
	"nginx": {0x00, 0x9e, 0x73, 0xff}, "lighttpd": {0xe6, 0x9f, 0x00, 0xff}, "h2o": {0xd5, 0x5e, 0x00, 0xff},
	"caddy": {0xcc, 0x79, 0xa7, 0xff}, "go": {0x55, 0x55, 0x55, 0xff},
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

func newPlot(title string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.Title.TextStyle.Font, p.Title.Padding = title, sans(10), 6
	p.X.Tick.Label.Font, p.Y.Tick.Label.Font = sans(9), sans(9)
	p.X.Label.TextStyle.Font, p.Legend.TextStyle.Font = sans(9), sans(9)
	return p
}

// bars plots a metric's medians from zero, with whiskers over all rounds.
type bars struct {
	*Section
	metric Metric
}

func (b bars) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	label := p.Y.Tick.Label
	label.XAlign, label.YAlign = draw.XLeft, draw.YCenter
	for i, e := range b.Entries {
		row, text := y(float64(len(b.Entries)-1-i)), "n/a"
		v, ok := e.Summary[b.metric]
		if ok {
			const half = barPitch * 0.36
			text = format(v.Median)
			c.FillPolygon(b.colour(e), []vg.Point{
				{X: x(0), Y: row - half}, {X: x(v.Median), Y: row - half}, {X: x(v.Median), Y: row + half}, {X: x(0), Y: row + half},
			})
			c.StrokeLine2(draw.LineStyle{Color: color.Black, Width: 0.8}, x(v.Min), row, x(v.Max), row)
		}
		// A rate that was reached by starving or failing clients is labelled as such.
		if e.unfair() {
			text += " (unfair)"
		} else if len(e.Errors) > 0 {
			text += " (errors)"
		}
		c.FillText(label, vg.Point{X: x(v.Max) + 4, Y: row}, text)
	}
}

func (b bars) colour(e *Entry) color.Color {
	switch {
	case b.Varied != "" && e != b.Entries[0]:
		return colours["uring"]
	case isLimit(e.Server):
		return colours["floor"]
	case servers.IsRingserve(e.Server):
		return colours[e.Server]
	}
	return color.RGBA{0x8d, 0x95, 0x9e, 0xff}
}

func barChart(s *Section, m Metric, title string) *plot.Plot {
	p := newPlot(title)
	p.Add(bars{s, m})
	var names []string
	longest := 1e-9
	for _, e := range slices.Backward(s.Entries) {
		name := e.Server
		if servers.IsRingserve(name) {
			name = "ringserve " + name
		}
		if letters := []rune(name); len(letters) > longestLabel {
			name = "…" + string(letters[len(letters)-longestLabel+1:])
		}
		names, longest = append(names, name), max(longest, e.Summary[m].Max)
	}
	p.NominalY(names...)
	// This leaves room for the names in a browser that has only a wider font.
	for _, name := range names {
		p.Y.Padding = max(p.Y.Padding, p.Y.Tick.Label.Width(name)/5)
	}
	p.HideX()
	p.X.Min, p.X.Max = 0, longest*1.5 // This leaves room for the figures.
	p.Y.Min, p.Y.Max = -0.5, float64(len(names))-0.5
	return p
}

// lineChart plots a metric over the steps of a series, which have the same entries.
func lineChart(series []*Section, m Metric) (*plot.Plot, error) {
	p := newPlot(m.label())
	var steps []string
	for _, s := range series {
		steps = append(steps, fmt.Sprint(s.Step))
	}
	for i, first := range series[0].Entries {
		var points plotter.XYs
		for step, s := range series {
			if v, ok := s.Entries[i].Summary[m]; ok {
				points = append(points, plotter.XY{X: float64(step), Y: v.Median})
			}
		}
		line, dots, err := plotter.NewLinePoints(points)
		if err != nil {
			return nil, err
		}
		line.Color, line.Width = colours[first.Server], 1.5
		dots.Color, dots.Shape = line.Color, plotutil.Shape(i)
		p.Add(line, dots)
		p.Legend.Add(first.Server, line, dots)
	}
	p.NominalX(steps...)
	p.Legend.Top, p.Legend.Padding = true, 4
	p.X.Label.Text, p.Y.Min = series[0].Axis, 0
	p.X.Min, p.X.Max = 0, float64(len(steps)-1)*1.3 // This leaves room for the legend.
	p.Y.Max = max(p.Y.Max, 1)
	return p, nil
}

func barsHeight(entries int) vg.Length { return vg.Length(entries*barPitch + 36) }

// svg draws plots in rows on white, above a caption.
func svg(plots []*plot.Plot, columns int, width, height vg.Length, caption string) (string, error) {
	rows := (len(plots) + columns - 1) / columns
	var footer vg.Length
	if caption != "" {
		footer = 30
	}
	image := vgsvg.New(width*vg.Length(columns), height*vg.Length(rows)+footer)
	c := draw.New(image)
	c.SetColor(color.White)
	c.Fill(c.Path())
	tiles := draw.Tiles{Rows: rows, Cols: columns, PadTop: 6, PadLeft: 6, PadRight: 6, PadBottom: footer + 4, PadX: 8, PadY: 10}
	for i, p := range plots {
		p.Draw(tiles.At(c, i%columns, i/columns))
	}
	c.FillText(draw.TextStyle{Color: color.Gray{0x55}, Font: sans(8), Handler: plot.DefaultTextHandler}, vg.Point{X: 8, Y: 6}, caption)
	var out bytes.Buffer
	if _, err := image.WriteTo(&out); err != nil {
		return "", err
	}
	_, text, _ := strings.Cut(out.String(), "<svg")
	// The fonts are not embedded. These have the same widths.
	return "<svg" + strings.ReplaceAll(text, "font-family:Liberation Sans", "font-family:Liberation Sans,Arial,Helvetica,sans-serif"), nil
}

// writeHeadline charts the first six workloads, the best known first.
func (r *Results) writeHeadline(w io.Writer) error {
	const headlineCharts = 6
	order := []string{"hot-small", "pipelined", "packages", "hot-large", "cold-ranges", "cold-crowd", "many-connections", "churn"}
	// Workloads that are not in the list come last.
	rank := func(s *Section) int { return int(uint8(slices.Index(order, s.Name))) }
	sections := slices.DeleteFunc(slices.Clone(r.Sections), func(s *Section) bool { return s.Skipped != "" })
	slices.SortStableFunc(sections, func(a, b *Section) int { return rank(a) - rank(b) })
	var plots []*plot.Plot
	entries := 0
	for _, s := range sections[:min(len(sections), headlineCharts)] {
		plots = append(plots, barChart(s, s.Columns[0], s.title()+": "+s.Columns[0].label()))
		entries = max(entries, len(s.Entries))
	}
	network := "loopback"
	if r.LoadMachine != nil {
		network = "a network"
	}
	caption := fmt.Sprintf("Longer is better. Bars are medians of %d rounds over %s; whiskers span all rounds.\n%s", r.Method.Rounds, network, hardware(r.Machine))
	text, err := svg(plots, 2, chartWidth+40, barsHeight(entries), caption)
	if err == nil {
		_, err = io.WriteString(w, text)
	}
	return err
}
