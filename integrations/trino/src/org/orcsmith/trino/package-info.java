/** A read-only Trino connector for the tables of {@code orcsmith serve}. See docs/trino.md. */
package org.orcsmith.trino;
