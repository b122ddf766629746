/**
 * The client of orcsmith's splits service, which the Spark and Trino connectors share. It needs only
 * Jackson. docs/splits.md describes the protocol. These classes are not a public API.
 */
package org.orcsmith.client;
