package main

import (
	"sync/atomic"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

// progressUnit says what a bar counts.
type progressUnit func(int64) string

var (
	inBytes progressUnit = formatBytes
	inItems progressUnit = formatCount
)

// progressBar shows one stage of a command.
type progressBar struct {
	stage   string
	display *mpb.Progress
	bar     *mpb.Bar
	detail  atomic.Pointer[string]
}

// progress shows how far a stage has come, in place of any earlier stage. A total
// of 0 means unknown. It does nothing unless standard error is a terminal, and is
// safe for concurrent use.
func (a *app) progress(stage string, unit progressUnit, done, total int64) {
	s := a.stderr
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bar == nil || s.bar.stage != stage {
		if a.quiet || !isTerminal(s.to) {
			return
		}
		s.removeBar()
		s.bar = newProgressBar(mpb.New(mpb.WithOutput(s.to), mpb.WithWidth(40)), stage, unit, total > 0)
	}
	s.bar.bar.SetTotal(max(total, done), false)
	s.bar.bar.SetCurrent(done)
}

// progressDetail shows a text after the bar's amount. It reports whether there is a bar.
func (a *app) progressDetail(text string) bool {
	a.stderr.mu.Lock()
	defer a.stderr.mu.Unlock()
	if a.stderr.bar != nil {
		a.stderr.bar.detail.Store(new(", " + text))
	}
	return a.stderr.bar != nil
}

// stopProgress removes the bar. Call it before writing results.
func (a *app) stopProgress() {
	a.stderr.mu.Lock()
	defer a.stderr.mu.Unlock()
	a.stderr.removeBar()
}

func (s *messageStream) removeBar() {
	if s.bar != nil {
		s.bar.bar.Abort(true)
		s.bar.display.Wait()
		s.bar = nil
	}
}

func newProgressBar(display *mpb.Progress, stage string, unit progressUnit, totalKnown bool) *progressBar {
	var style mpb.BarFillerBuilder = mpb.SpinnerStyle().PositionLeft()
	if totalKnown {
		style = mpb.BarStyle()
	}
	amount := decor.Any(func(s decor.Statistics) string {
		if totalKnown {
			return unit(s.Current) + " of " + unit(s.Total)
		}
		return unit(s.Current)
	})
	p := &progressBar{stage: stage, display: display}
	p.detail.Store(new(""))
	detail := decor.Any(func(decor.Statistics) string { return *p.detail.Load() })
	p.bar = display.New(0, style,
		mpb.PrependDecorators(decor.Name(stage)),
		mpb.AppendDecorators(amount, detail, decor.Name("  "), decor.Elapsed(decor.ET_STYLE_GO)))
	return p
}
