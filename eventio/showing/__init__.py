"""Results for people and for other programs: charts, tables, pages and files."""
