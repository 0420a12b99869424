package journal

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
)

//go:embed migrations
var migrations embed.FS

const (
	// format is the number of the last migration of each database.
	format       = 2
	versionTable = "journal_versions"
)

// current reports whether db has this format, and refuses a newer one. It is
// all that most opens need. A database that cannot say is not current.
func current(ctx context.Context, db *sql.DB) (bool, error) {
	var version int
	_ = db.QueryRowContext(ctx, `SELECT max(version_id) FROM `+versionTable).Scan(&version)
	if version > format {
		return false, fmt.Errorf("it has format %d, and this reckon knows formats up to %d: upgrade reckon", version, format)
	}
	return version == format, nil
}

// migrate brings db to this format. The caller keeps other processes from doing so too.
func migrate(ctx context.Context, db *sql.DB, dialect goose.Dialect, folder string) error {
	if ok, err := current(ctx, db); ok || err != nil {
		return err
	}
	files, err := fs.Sub(migrations, "migrations/"+folder)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, db, files, goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}
