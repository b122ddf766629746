package audit

import "context"

type (
	reasonKey    struct{}
	conditionKey struct{}
)

// WithReason gives a reason to the commits that are made under the context.
func WithReason(ctx context.Context, reason string) context.Context {
	return context.WithValue(ctx, reasonKey{}, reason)
}

// Reason returns what [WithReason] gave, or "".
func Reason(ctx context.Context) string {
	reason, _ := ctx.Value(reasonKey{}).(string)
	return reason
}

// WithCondition says what was asked of the commits that are made under the context. The
// first to say so counts: a command knows better than its steps what may be recorded.
func WithCondition(ctx context.Context, condition string) context.Context {
	if conditionOf(ctx) != "" {
		return ctx
	}
	return context.WithValue(ctx, conditionKey{}, condition)
}

func conditionOf(ctx context.Context) string {
	condition, _ := ctx.Value(conditionKey{}).(string)
	return condition
}

// Scrubbed returns a context whose reason and condition have been through scrub.
func Scrubbed(ctx context.Context, scrub func(string) string) context.Context {
	for _, key := range []any{reasonKey{}, conditionKey{}} {
		if text, _ := ctx.Value(key).(string); text != "" {
			ctx = context.WithValue(ctx, key, scrub(text))
		}
	}
	return ctx
}
