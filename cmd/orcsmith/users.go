package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/users"
	"github.com/orcsmith/orcsmith/internal/base/fault"
)

func init() { register(newUsersCommand) }

func newUsersCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "users",
		GroupID: groupRead,
		Short:   "Give each user of a server a token, with its tables and routes",
		Long: `Keep the file that "orcsmith serve --users" reads. It has a line for each user, with
the team, the tables, the routes and a hash of the token, and can be edited by hand.
A running server follows it from the next request.`,
		Example: `  orcsmith users add users.txt ana --team fraud --tables cdr --routes query,sql
  orcsmith users revoke users.txt ana`,
	}
	cmd.AddCommand(newUsersAddCommand(a), newUsersListCommand(a), newUsersRevokeCommand(a))
	return cmd
}

func newUsersAddCommand(a *app) *cobra.Command {
	var u users.User
	var replace, noToken bool
	cmd := &cobra.Command{
		Use:   "add FILE NAME --tables TABLE,...",
		Short: "Add a user, and print the token once",
		Long: `Add a user to the file, which is made if need be, and print the new token. The file
keeps only its hash, so a lost token cannot be shown again: give --replace for another.

The routes are ` + strings.Join(users.Routes, ", ") + `.
Spark and Trino need splits.`,
		Example: `  orcsmith users add users.txt ana --team fraud --tables 'cdr,roaming_*' > ana.token
  orcsmith users add users.txt trino --team bi --tables '*' --routes splits
  orcsmith users add users.txt etl --team platform --no-token`,
		Args: positional("FILE", "NAME"),
	}
	flags := cmd.Flags()
	flags.StringVar(&u.Team, "team", "", "the `TEAM` that bears the user's costs")
	flags.StringSliceVar(&u.Tables, "tables", nil, "grant these tables, as they are served; * stands for any text: `TABLE,...`")
	flags.StringSliceVar(&u.Routes, "routes", nil, "grant only these routes (default all): `ROUTE,...`")
	flags.BoolVar(&replace, "replace", false, "end the user's present token and grants")
	flags.BoolVar(&noToken, "no-token", false, "only give a team to a name, such as a login that loads tables")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		u.Name, u.HasToken = args[1], !noToken
		switch {
		case noToken && (u.Team == "" || len(u.Tables)+len(u.Routes) > 0):
			return fault.Usage("--no-token takes --team, and no --tables or --routes")
		case !noToken && len(u.Tables) == 0:
			return fault.Usage("missing --tables: name those that %s may read, or give '*' for all", u.Name)
		case !noToken && !flags.Changed("routes"):
			u.Routes = []string{users.All}
		}
		for _, list := range [][]string{u.Tables, u.Routes} {
			for i := range list {
				list[i] = strings.TrimSpace(list[i])
			}
		}
		token, err := users.Add(cmd.Context(), args[0], u, replace)
		if err != nil {
			return err
		}
		if noToken {
			a.notef("Added %s to the team %s, without a token.", u.Name, u.Team)
			return nil
		}
		a.notef("Added %s. The token is shown only now:", u.Name)
		_, err = fmt.Fprintln(a.stdout, token)
		return err
	}
	return cmd
}

type usersReport struct {
	Users []*users.User `json:"users"`
}

func newUsersListCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "list FILE",
		Short:   "Check the file, and list its users",
		Example: `  orcsmith users list users.txt`,
		Args:    positional("FILE"),
		RunE: func(_ *cobra.Command, args []string) error {
			list, err := users.Load(args[0])
			if err != nil {
				return err
			}
			return a.report(asJSON, usersReport{list.Users}, func(w io.Writer) {
				var rows [][]string
				for _, u := range list.Users {
					token := "none"
					if u.HasToken {
						token = "active"
					} else if u.Revoked != "" {
						token = "revoked " + u.Revoked
					}
					rows = append(rows, []string{u.Name, u.Team, strings.Join(u.Tables, ","), strings.Join(u.Routes, ","), token})
				}
				printTable(w, []string{"user", "team", "tables", "routes", "token"}, rows)
			})
		},
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func newUsersRevokeCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "revoke FILE NAME",
		Short: "End a user's token",
		Long: `End a user's token. A running server refuses it from the next request. The line
stays, so that "orcsmith usage" still knows the user's team.`,
		Example: `  orcsmith users revoke users.txt ana`,
		Args:    positional("FILE", "NAME"),
		RunE: func(cmd *cobra.Command, args []string) error {
			hadToken, err := users.Revoke(cmd.Context(), args[0], args[1], time.Now())
			switch {
			case err != nil:
				return err
			case hadToken:
				fmt.Fprintf(a.stdout, "Revoked the token of %s.\n", args[1])
			default:
				fmt.Fprintf(a.stdout, "Nothing to do: %s has no token.\n", args[1])
			}
			return nil
		},
	}
}
