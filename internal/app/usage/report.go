package usage

import "time"

const (
	gib = 1 << 30
	// daysPerMonth turns a monthly price into a daily one.
	daysPerMonth = 30
)

// Prices are in one currency.
type Prices struct {
	Currency       string  `json:"currency"`
	Stored         float64 `json:"per_gib_month_stored"`
	In             float64 `json:"per_gib_in"`
	Read           float64 `json:"per_gib_read"`
	Requests       float64 `json:"per_1000_requests"`
	ListsAndWrites float64 `json:"per_1000_lists_and_writes"`
}

func (p Prices) monthly(bytes int64) float64 { return float64(bytes) / gib * p.Stored }

func (p Prices) reading(requests, listsAndWrites, bytes int64) float64 {
	return (float64(requests-listsAndWrites)*p.Requests+float64(listsAndWrites)*p.ListsAndWrites)/1000 + float64(bytes)/gib*p.Read
}

// Report is what some tables have cost.
type Report struct {
	// From and To are the first and the last day, in UTC.
	From   string  `json:"from"`
	To     string  `json:"to"`
	Prices Prices  `json:"prices"`
	Rows   []Row   `json:"rows"`
	Total  Amounts `json:"total"`
	// Tables are those that were named.
	Tables []Holding `json:"tables"`
	Logs   Logs      `json:"logs"`
	// Notes say what the figures lack.
	Notes []string `json:"notes"`
}

// Logs describes the access logs, within the report's days and outside them.
type Logs struct {
	Files   []string  `json:"files"`
	Entries int64     `json:"entries"`
	Skipped int64     `json:"skipped_lines"`
	First   time.Time `json:"first,omitzero"`
	Last    time.Time `json:"last,omitzero"`
}

// Row has only those of Day, Team and Table by which the report is grouped.
type Row struct {
	Day   string `json:"day,omitempty"`
	Team  string `json:"team,omitempty"`
	Table string `json:"table,omitempty"`
	Amounts
}

// Amounts are what was used, and what that cost.
type Amounts struct {
	// BytesStored is the live data and index at the end of the day, or the mean of that over the report's days.
	BytesStored int64 `json:"bytes_stored"`
	BytesIn     int64 `json:"bytes_in"`
	// Requests includes ListsAndWrites.
	Requests       int64 `json:"requests"`
	ListsAndWrites int64 `json:"lists_and_writes"`
	BytesRead      int64 `json:"bytes_read"`
	// Cost is the sum of the next three.
	Cost       float64 `json:"cost"`
	CostStored float64 `json:"cost_stored"`
	CostIn     float64 `json:"cost_in"`
	CostRead   float64 `json:"cost_read"`
	// The estimates are of what engines read for themselves. They are in none of the above.
	EstimatedRequests  int64   `json:"estimated_requests"`
	EstimatedBytesRead int64   `json:"estimated_bytes_read"`
	EstimatedCost      float64 `json:"estimated_cost"`
}

// add sums the counts. Until priced, BytesStored is in byte-days.
func (a *Amounts) add(more Amounts) {
	a.BytesStored += more.BytesStored
	a.BytesIn += more.BytesIn
	a.Requests += more.Requests
	a.ListsAndWrites += more.ListsAndWrites
	a.BytesRead += more.BytesRead
	a.EstimatedRequests += more.EstimatedRequests
	a.EstimatedBytesRead += more.EstimatedBytesRead
}

func (a Amounts) priced(p Prices, days int64) Amounts {
	a.CostStored, a.CostIn = p.monthly(a.BytesStored)/daysPerMonth, float64(a.BytesIn)/gib*p.In
	a.CostRead, a.EstimatedCost = p.reading(a.Requests, a.ListsAndWrites, a.BytesRead), p.reading(a.EstimatedRequests, 0, a.EstimatedBytesRead)
	a.Cost, a.BytesStored = a.CostStored+a.CostIn+a.CostRead, a.BytesStored/days
	return a
}

// Holding is a table as it is now.
type Holding struct {
	Table    string `json:"table"`
	Location string `json:"location"`
	// Owner is the team that bears the cost of storing it.
	Owner string `json:"owner"`
	// FolderBytes is all that the folder holds. What is not LiveBytes is old snapshots' files, quarantine and metadata.
	FolderBytes  int64   `json:"folder_bytes"`
	Objects      int64   `json:"objects"`
	LiveBytes    int64   `json:"live_bytes"`
	MonthlyCost  float64 `json:"monthly_cost"`
	MonthlyExtra float64 `json:"monthly_cost_not_live"`
	// Queries named the columns that they read, and BlindQueries did not.
	Queries      int64 `json:"queries"`
	BlindQueries int64 `json:"queries_with_unknown_columns"`
	// Unread are the large columns that none of Queries read, the largest first. It is nil if they were not looked for.
	Unread []Column `json:"unread_columns,omitzero"`
	// Doubts say why such a column may be in use all the same, or why none is named.
	Doubts []string `json:"doubts,omitempty"`
}

// Column is what one column costs.
type Column struct {
	Name string `json:"name"`
	// Bytes are its data, row indexes and filters, and Share is that of the data files, from 0 to 1.
	Bytes       int64   `json:"bytes"`
	Share       float64 `json:"share"`
	MonthlyCost float64 `json:"monthly_cost"`
	// Role is set if the table itself needs the column, as it does its key.
	Role string `json:"role,omitempty"`
}
