package gormdialect_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"gorm.io/gorm"

	"github.com/arrowhouse-go/arrowhouse/driver/gormdialect"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

type Visit struct {
	ID     uint64
	Site   string    `gorm:"type:LowCardinality(String)"`
	At     time.Time `gorm:"type:DateTime;codec:Delta,ZSTD"`
	Agent  string    `gorm:"ttl:at + interval 10 year;comment:who's there?;index:,type:bloom_filter(0.01)"`
	Kind   *string   `gorm:"type:LowCardinality(String);default:a@b"`
	Amount float64   `gorm:"type:Decimal64(2);default:(1+2);check:amount >= 0"`
}

func (Visit) TableOptions() gormdialect.TableOptions {
	return gormdialect.TableOptions{
		Engine: "ReplacingMergeTree", OrderBy: "site, id", PartitionBy: "toYYYYMM(at)",
		TTL: "at + INTERVAL 11 YEAR", Settings: "index_granularity = 1024",
	}
}

func definition(t *testing.T, db *gorm.DB, table string, parts ...string) {
	t.Helper()
	var text string
	ch.Must(t, db.Raw("SELECT create_table_query FROM system.tables WHERE database = currentDatabase() AND name = ?", table).Scan(&text).Error)
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s\nlacks %s", text, part)
		}
	}
}

func TestAutoMigrateTwiceChangesNothing(t *testing.T) {
	models := []any{&Visit{}, &Sample{}, &User{}, &Pet{}}
	eachEngine(t, models, func(t *testing.T, db *gorm.DB) {
		ch.Equal(t, changes(t, db, func(db *gorm.DB) error { return db.AutoMigrate(models...) }), nil)
		definition(t, db, "visits", "ENGINE = ReplacingMergeTree PARTITION BY toYYYYMM(at) ORDER BY (site, id) TTL at + toIntervalYear(11)",
			"index_granularity = 1024", "CODEC(Delta(4), ZSTD(1))", `COMMENT 'who\'s there?' TTL at + toIntervalYear(10)`,
			"LowCardinality(Nullable(String)) DEFAULT 'a@b'", "TYPE bloom_filter(0.01)", "CHECK amount >= 0")
		definition(t, db, "users", "`deleted_at` Nullable(DateTime64(6))", "ENGINE = MergeTree ORDER BY id")
	})
}

func TestAutoMigrateFollowsTheModel(t *testing.T) {
	type Item struct {
		ID    uint64
		Day   time.Time
		Label string `gorm:"default:none;index"`
		Count int32  `gorm:"codec:T64,LZ4;check:count >= 0"`
		Wide  int16
		Added *string
	}
	eachEngine(t, nil, func(t *testing.T, db *gorm.DB) {
		ch.Must(t, db.Exec(`CREATE TABLE items (id UInt64, day Date, label LowCardinality(String) CODEC(ZSTD), count Int8, wide Int64)
			ENGINE = MergeTree ORDER BY (day, id); INSERT INTO items VALUES (1, '2024-02-03', 'x', 7, 8)`).Error)
		ch.Must(t, db.AutoMigrate(&Item{}))
		definition(t, db, "items", "`day` Date,", "LowCardinality(String) DEFAULT 'none' CODEC(ZSTD(1))", "Int32 CODEC(T64, LZ4)",
			"`wide` Int64", "`added` Nullable(String)", "INDEX idx_items_label", "CHECK count >= 0")
		ch.Equal(t, changes(t, db, func(db *gorm.DB) error { return db.AutoMigrate(&Item{}) }), nil)
		var item Item
		ch.Must(t, db.First(&item).Error)
		ch.Equal(t, item.Count, 7)

		m := db.Migrator()
		indexes, err := m.GetIndexes(&Item{})
		ch.Must(t, err)
		ch.Equal(t, indexes[0].Columns(), []string{"label"})
		ch.Must(t, errors.Join(m.DropIndex(&Item{}, "Label"), m.DropConstraint(&Item{}, "Count"),
			m.DropColumn(&Item{}, "Added"), m.RenameColumn(&Item{}, "Wide", "broad"), m.AlterColumn(&Item{}, "Label")))
		ch.Equal(t, []bool{m.HasIndex(&Item{}, "Label"), m.HasConstraint(&Item{}, "Count"), m.HasColumn(&Item{}, "Added"), m.HasColumn(&Item{}, "broad")},
			[]bool{false, false, false, true})
		ch.Must(t, m.RenameTable(&Item{}, "odd `name"))
		ch.Must(t, m.CreateView("v", gorm.ViewOption{Query: db.Table("system.one").Select("? AS s", `it's \`)}))
		var s string
		ch.Must(t, db.Table("v").Select("s").Scan(&s).Error)
		ch.Equal(t, s, `it's \`)
		tables, err := m.GetTables()
		ch.Must(t, err)
		ch.Equal(t, tables, []string{"odd `name", "v"})
		kind, err := m.TableType(m.CurrentDatabase() + ".v")
		ch.Must(t, err)
		ch.Equal(t, kind.Type(), "View")
		ch.Must(t, m.DropTable("odd `name"))
		ch.Equal(t, m.HasTable("odd `name"), false)

		ch.Must(t, db.Set("gorm:table_options", "ENGINE = Memory").Table("other").AutoMigrate(&struct{ N int }{}))
		definition(t, db, "other", "ENGINE = Memory")
	})
}

func TestUniquenessIsRefused(t *testing.T) {
	type Column struct {
		Email string `gorm:"unique"`
	}
	type Index struct {
		Email string `gorm:"uniqueIndex"`
	}
	eachEngine(t, nil, func(t *testing.T, db *gorm.DB) {
		ch.Fails(t, db.AutoMigrate(&Column{}), errors.ErrUnsupported, "Email")
		ch.Fails(t, db.AutoMigrate(&Index{}), errors.ErrUnsupported, "idx_indices_email")
	})
}
