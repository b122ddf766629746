package load

import (
	"context"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
	"github.com/orcsmith/orcsmith/sortplan"
)

// Preview is what a first load would find and choose.
type Preview struct {
	Schema *column.Schema
	Plan   sortplan.Plan
	Read   *source.Report
}

// Plan reads the sources as a first load of them would, and writes nothing.
func Plan(ctx context.Context, sources []string, settings Settings, events Events) (*Preview, error) {
	finder := source.Finder{Input: settings.Input, Warn: events.Warn}
	pieces, err := finder.Resolve(ctx, sources)
	if err != nil {
		return nil, err
	}
	asked := settings.Asked
	settings = originsOf(pieces, nil).settings(settings, nil)
	config, err := settings.config(nil)
	if err != nil {
		return nil, err
	}
	options, err := (&Load{Settings: settings, Config: config}).Reading()
	if err != nil {
		return nil, err
	}
	options.Hash, options.Progress = false, events.readingProgress(pieces)
	p := new(Preview)
	p.Schema, p.Plan, err = pipeline.Plan(ctx, func(ctx context.Context, emit func(int, shape.Chunk) error) (err error) {
		p.Read, err = source.Read(ctx, pieces, options, emit)
		return err
	}, config)
	if p.Read != nil {
		err = Explain(err, p.Read)
	}
	if asked.Key == "" && settings.Asked.Key != "" {
		markInherited(p.Plan.SortReasons)
		if asked.Bloom == nil {
			markInherited(p.Plan.BloomReasons)
		}
	}
	if asked.Layout == "" && settings.Asked.Layout != "" {
		p.Plan.LayoutReason = inherited
	}
	return p, err
}

const inherited = "as in the source table"

// markInherited corrects the reasons for choices that the planner takes for the user's.
func markInherited(reasons map[string]string) {
	for name := range reasons {
		reasons[name] = inherited
	}
}
