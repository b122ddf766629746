/**
 * A read-only Trino connector for the tables of {@code orcsmith serve}. See docs/trino.md.
 *
 * <p>Beside the plugin, only what Trino sends between its nodes as JSON is public, as it must be.
 */
package org.orcsmith.trino;
