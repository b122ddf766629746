package bench

import (
	"bytes"
	"image/color"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// These stay distinct for readers who confuse red and green.
var (
	blue   = color.RGBA{0x00, 0x72, 0xb2, 0xff}
	sky    = color.RGBA{0x56, 0xb4, 0xe9, 0xff}
	orange = color.RGBA{0xe6, 0x9f, 0x00, 0xff}
	rust   = color.RGBA{0xd5, 0x5e, 0x00, 0xff}
	grey   = color.RGBA{0x99, 0x99, 0x99, 0xff}
	faint  = color.RGBA{0xe4, 0xe4, 0xe4, 0xff}
)

const rowHeight = 22 * vg.Length(1)

// panel is one plot of a chart.
type panel struct {
	title string
	fill  func(*plot.Plot) error
}

// saveChart writes an SVG of panels side by side, tall enough for so many rows.
func saveChart(path string, rows int, panels []panel) error {
	const margin = 8
	svg := vgsvg.New(600, 40+2*margin+rowHeight*vg.Length(rows))
	page := draw.New(svg)
	// A page of its own keeps the text legible in a dark theme.
	page.SetColor(color.White)
	page.Fill(page.Path())
	tiles := draw.Tiles{Rows: 1, Cols: len(panels), PadX: 3 * margin, PadTop: margin, PadBottom: margin, PadLeft: margin, PadRight: margin}
	for i, panel := range panels {
		p := plot.New()
		p.Title.Text, p.Title.Padding = panel.title, margin
		for _, style := range []*draw.TextStyle{&p.Title.TextStyle, &p.X.Tick.Label, &p.Y.Tick.Label, &p.X.Label.TextStyle, &p.Legend.TextStyle} {
			style.Font.Variant, style.Font.Size = "Sans", 11
		}
		p.Title.TextStyle.Font.Size, p.Legend.Padding = 13, 3
		if err := panel.fill(p); err != nil {
			return err
		}
		p.Draw(tiles.At(page, i, 0))
	}
	var text bytes.Buffer
	if _, err := svg.WriteTo(&text); err != nil {
		return err
	}
	// Few readers have the font that laid the text out. These have the same widths.
	return os.WriteFile(path, bytes.ReplaceAll(text.Bytes(), []byte("Liberation Sans"), []byte("Liberation Sans,Arial,Helvetica,sans-serif")), 0o666)
}

// bars draws a labelled bar for each measurement, with orcsmith's results in colour.
func bars(g group, metric string, scale float64) func(*plot.Plot) error {
	return func(p *plot.Plot) error {
		var ends plotter.XYLabels
		var names []string
		for _, m := range slices.Backward(g) {
			value := m.median(metric) * scale
			bar, err := plotter.NewBarChart(plotter.Values{value}, rowHeight*0.7)
			if err != nil {
				return err
			}
			bar.Horizontal, bar.XMin, bar.Color, bar.LineStyle.Width = true, float64(len(names)), grey, 0
			if strings.HasPrefix(m.Subject, ourLabel) || m.Subject == sizedFilters || m.Subject == shuffledInput {
				bar.Color = blue
			}
			p.Add(bar)
			ends.XYs, ends.Labels = append(ends.XYs, plotter.XY{X: value, Y: bar.XMin}), append(ends.Labels, figure(value))
			names = append(names, m.Subject)
		}
		labels, err := plotter.NewLabels(ends)
		if err != nil {
			return err
		}
		for i := range labels.TextStyle {
			labels.TextStyle[i].Font, labels.TextStyle[i].YAlign = p.Y.Tick.Label.Font, draw.YCenter
		}
		labels.Offset = vg.Point{X: 4, Y: 2}
		p.Add(labels)
		p.NominalY(names...)
		p.HideX()
		p.X.Max *= 1.05
		p.Y.Min, p.Y.Max = -0.5, float64(len(names))-0.5
		return nil
	}
}

// dots draws a row for each kind of query, with a mark for each reader, on a log scale.
func dots(kinds []group) func(*plot.Plot) error {
	styles := map[string]draw.GlyphStyle{
		warmLabel:    {Color: blue, Shape: draw.CircleGlyph{}},
		coldLabel:    {Color: sky, Shape: draw.CircleGlyph{}},
		footersLabel: {Color: orange, Shape: draw.BoxGlyph{}},
		plainLabel:   {Color: rust, Shape: draw.BoxGlyph{}},
		trinoLabel:   {Color: grey, Shape: draw.PyramidGlyph{}},
	}
	return func(p *plot.Plot) error {
		var names []string
		for _, g := range slices.Backward(kinds) {
			names = append(names, g[0].Case)
		}
		p.Add(faintGrid())
		readers := slices.Concat(kinds...).by(subjectOf)
		for i, reader := range readers {
			var points plotter.XYs
			for _, m := range reader {
				// Each reader's marks are shifted a little, so that equal times do not
				// hide one another.
				shift := 0.09 * (float64(len(readers)-1)/2 - float64(i))
				points = append(points, plotter.XY{X: max(m.median(seconds)*1e3, 1e-3), Y: float64(slices.Index(names, m.Case)) + shift})
			}
			marks, err := plotter.NewScatter(points)
			if err != nil {
				return err
			}
			marks.GlyphStyle = styles[reader[0].Subject]
			marks.Radius = 4
			p.Add(marks)
			p.Legend.Add(reader[0].Subject, marks)
		}
		p.NominalY(names...)
		p.Y.Min, p.Y.Max = -0.5, float64(len(names))-0.5
		// The slowest queries come last, which leaves this corner empty.
		p.Legend.Left = true
		p.X.Min = min(p.X.Min, 0.1)
		logarithmic(&p.X)
		return nil
	}
}

// pruningLines draws the time of a prune against the size of the index.
func pruningLines(g group) func(*plot.Plot) error {
	return func(p *plot.Plot) error {
		p.Add(faintGrid())
		for _, series := range []struct {
			name, metric string
			color        color.Color
		}{{"by filter", filterSeconds, orange}, {"by key", keySeconds, blue}} {
			var points plotter.XYs
			for _, m := range g {
				points = append(points, plotter.XY{X: stripesOf(m), Y: max(m.median(series.metric)*1e6, 1e-3)})
			}
			line, marks, err := plotter.NewLinePoints(points)
			if err != nil {
				return err
			}
			line.Color, line.Width = series.color, 1.5
			marks.GlyphStyle = draw.GlyphStyle{Color: series.color, Radius: 3, Shape: draw.CircleGlyph{}}
			p.Add(line, marks)
			p.Legend.Add(series.name, line, marks)
		}
		p.Legend.Left, p.Legend.Top, p.X.Label.Text = true, true, "stripes"
		logarithmic(&p.X)
		logarithmic(&p.Y)
		return nil
	}
}

func faintGrid() *plotter.Grid {
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = faint, faint
	return grid
}

// logarithmic widens an axis to whole powers of ten, and labels each.
func logarithmic(axis *plot.Axis) {
	low := math.Floor(math.Log10(axis.Min) + 1e-9)
	high := max(math.Ceil(math.Log10(axis.Max)-1e-9), low+1)
	var ticks plot.ConstantTicks
	for power := low; power <= high; power++ {
		ticks = append(ticks, plot.Tick{Value: math.Pow10(int(power)), Label: humanize.Commaf(math.Pow10(int(power)))})
	}
	axis.Scale, axis.Tick.Marker, axis.Min, axis.Max = plot.LogScale{}, ticks, ticks[0].Value, ticks[len(ticks)-1].Value
}
