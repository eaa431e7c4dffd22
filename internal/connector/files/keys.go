package files

import "github.com/waybill-sync/waybill/internal/connector/config"

// TextKeys are those of any delimited text.
var TextKeys = config.Keys{
	{Name: "fieldDelimiter", Help: "The text between fields, in which `\\t`, `\\001` and `\\u0001` stand for their " +
		"characters. The default is a comma, a tab for `streamwriter`, and `\\001` for Hive's text on HDFS."},
	{Name: "encoding", Default: "UTF-8", Help: "The encoding of the text, such as `GBK` or `windows-1252`."},
	{Name: "nullFormat", Dialect: config.DataX, Help: "The text that stands for NULL when it is not in quotes."},
	{Name: "compress", Help: "The compression, such as `gzip`, `bzip2`, `zstd` or `snappy`."},
	{Name: "compressType", Help: "Another name for `compress`."},
}

var fileKeys = TextKeys.With(config.Keys{
	{Name: "fileFormat", Example: `"csv"`, Help: "One of `text`, `csv`, `jsonl`, `parquet` and `orc`. The default is `text`."},
	{Name: "fileType", Help: "Another name for `fileFormat`."},
	{Name: "lineDelimiter", Default: `\n`, Help: "The end of a line: `\\n`, `\\r\\n` or `\\r`. A reader accepts all three."},
}...)

var quotingKeys = config.Keys{
	{Name: "textQualifier", Help: "The character that encloses a field. The default is a double quote."},
	{Name: "useTextQualifier", Default: "true", Help: "If it is false, no character encloses fields."},
	{Name: "escapeMode", Default: "1", Help: "With 1, a quote within a field is doubled. With 2, it follows a backslash."},
	{Name: "delimiter", Help: "One character that takes the place of `fieldDelimiter`."},
	{Name: "recordDelimiter", Help: "It takes the place of `lineDelimiter`."},
}

var readerKeys = fileKeys.With(config.Keys{
	{Name: "column", Example: `["*"]`, Help: "The columns to read, or `[\"*\"]` for all.", Keys: config.Keys{
		{Name: "index", Help: "The place of the field in its row, counted from 0."},
		{Name: "name", Help: "The column's name. In JSON Lines, Parquet and ORC it finds the field."},
		{Name: "type", Help: "One of `string`, `long`, `double`, `boolean`, `date` and `bytes`, or a usual SQL name."},
		{Name: "format", Help: "The Java pattern in which the field spells a date or a time."},
		{Name: "value", Help: "A constant that every row has in place of a field."},
		{Name: "isPart", Dialect: config.FlinkX, Help: "If it is true, the value comes from a folder named `name=value`."},
	}.With(config.Ignored("customConverterType", "resourceName", "key")...)},
	{Name: "skipHeader", Dialect: config.DataX, Example: "false", Help: "If it is true, each file starts with a row of names."},
	{Name: "isFirstLineHeader", Dialect: config.FlinkX, Help: "Another name for `skipHeader`."},
	{Name: "skipLines", Default: "0", Help: "The number of lines at the top of each file that are not part of the table."},
	{Name: "csvReaderConfig", Help: "How fields are quoted, and which lines are skipped.", Keys: quotingKeys.With(config.Keys{
		{Name: "trimWhitespace", Help: "If it is true, the spaces around a field without quotes are dropped."},
		{Name: "skipEmptyRecords", Default: "true", Help: "If it is false, a blank line is a row."},
		{Name: "useComments", Help: "If it is true, lines that start with the `comment` character are skipped."},
		{Name: "comment", Help: "The character that starts a comment. The default is `#`."},
	}...).With(config.Ignored("safetySwitch", "captureRawRecord")...)},
	{Name: "bufferSize", Ignored: true},
}...)

var writerKeys = fileKeys.With(config.Keys{
	{Name: "column", Help: "The columns of the files. Without it, they are the source's.", Keys: config.Keys{
		{Name: "name", Required: true, Help: "The column's name."},
		{Name: "type", Help: "One of Hive's plain types, such as `bigint` or `decimal(18,2)`, or an `array` of one."},
	}.With(config.Ignored("index", "format", "customConverterType", "resourceName", "key")...)},
	{Name: "fullColumnName", Dialect: config.FlinkX, Help: "All the columns of the table. Those that `column` lacks are NULL."},
	{Name: "fullColumnType", Help: "The types of the columns in `fullColumnName`."},
	{Name: "header", Help: "The names in the first row of each file."},
	{Name: "dateFormat", Help: "The Java pattern in which dates and times are written."},
	{Name: "format", Help: "Another name for `dateFormat`."},
	{Name: "suffix", Help: "The end of each file's name, such as `.csv`."},
	{Name: "maxFileSize", Help: "The number of bytes at which another file is begun."},
	{Name: "csvWriterConfig", Help: "How fields are quoted.", Keys: quotingKeys.With(
		config.Key{Name: "forceQualifier", Help: "If it is true, every field but NULL is quoted."},
	)},
}...)

var (
	pathKeys = config.Keys{
		{
			Name:     "path",
			Required: true,
			Example:  `["in/*.csv"]`,
			Help:     "The files to read: names, folders, or patterns with `*` and `?`.",
		},
	}
	folderKeys = config.Keys{
		{Name: "path", Required: true, Example: `"out"`, Help: "The folder to write to."},
		{Name: "fileName", Example: `"name"`, Help: "DataX requires it, and starts the names of the files with it. " +
			"In FlinkX and ChunJun it is a folder within `path`."},
		{Name: "writeMode", Example: `"append"`, Help: "What becomes of earlier files. DataX has `truncate`, `append` " +
			"and `nonConflict`. FlinkX and ChunJun have `overwrite` and `append`."},
	}
	namedHeaderKey = config.Key{
		Name: "isFirstLineHeader", Dialect: config.FlinkX, Help: "If it is true, each file starts with the names of its columns.",
	}
)

// HDFSKeys say how to reach HDFS.
var HDFSKeys = config.Keys{
	{
		Name:    "defaultFS",
		Example: `"hdfs://host:8020"`,
		Help:    "The file system: `hdfs://host:8020`, `hdfs://nameservice` or `file:///`.",
	},
	{Name: "hadoopConfig", Help: "Hadoop's own settings, such as the name nodes of a name service."},
	{Name: "hdfsUser", Help: "The user to act as, where there is no Kerberos."},
	{Name: "haveKerberos", Dialect: config.DataX, Help: "If it is true, waybill logs in with Kerberos."},
	{Name: "kerberosKeytabFilePath", Help: "The keytab file to log in with."},
	{Name: "kerberosPrincipal", Help: "The principal to log in as."},
}

var ftpKeys = config.Keys{
	{Name: "protocol", Default: "ftp", Example: `"sftp"`, Help: "One of `ftp`, `ftps` and `sftp`."},
	{Name: "host", Required: true, Example: `"host"`, Help: "The server's name or address."},
	{Name: "port", Help: "The server's port. The default is 21, or 22 for SFTP."},
	{Name: "username", Example: `""`, Help: "The account."},
	{Name: "password", Secret: true, Example: `""`, Help: "The account's password."},
	{Name: "timeout", Help: "The longest wait for a connection, in milliseconds. It is at least 15 seconds."},
	{Name: "connectPattern", Help: "FTP's mode. waybill always uses passive mode, and warns of `PORT`."},
	{Name: "privateKeyPath", Dialect: config.FlinkX, Help: "The file of a private key for SFTP."},
	{Name: "keyPath", Help: "Another name for `privateKeyPath`."},
	{Name: "knownHosts", Help: "The file of known hosts against which the SFTP server's key is checked."},
	{Name: "hostKey", Help: "The fingerprint that the SFTP server's key must have."},
}.With(config.Ignored("maxTraversalLevel", "controlEncoding", "maxFetchSize", "resourceName")...)

var s3Keys = config.Keys{
	{Name: "bucket", Required: true, Example: `"bucket"`, Help: "The bucket."},
	{Name: "endpoint", Help: "The server's URL, if it is not AWS. The default is `AWS_ENDPOINT_URL` in the environment."},
	{Name: "region", Example: `"us-east-1"`, Help: "The region. On AWS the default is `AWS_REGION`, or else `cn-north-1`."},
	{Name: "accessKey", Secret: true, Example: `""`, Help: "The id of an access key."},
	{Name: "secretKey", Secret: true, Example: `""`, Help: "The secret of that key."},
	{Name: "sessionToken", Secret: true, Help: "The token of a temporary key."},
	{Name: "instanceRole", Help: "If it is true, the machine's own role may be used to log in."},
	{Name: "useTextQualifier", Default: "true", Help: "If it is false, no character encloses fields."},
	{Name: "disableBucketNameInEndpoint", Help: "If it is true, the bucket is named in the path of each request, and if it is false, " +
		"in the host. Without it, the host is used if a name server knows it."},
}.With(config.Ignored("useV2", "fetchSize", "safetySwitch")...)

var (
	hdfsReaderKeys = config.Keys{
		{Name: "filterRegex", Dialect: config.FlinkX, Help: "A regular expression that the whole name of a file must match."},
		{Name: "parquetSchema", Help: "A Parquet message type. With `[\"*\"]`, its fields name the columns to read."},
		{Name: "hivePartitionColumn", Help: "Columns that follow the others, and come from folders named `name=value`.", Keys: config.Keys{
			{Name: "value", Required: true, Help: "The name in the folder's name."},
			{Name: "type", Help: "The column's type, as in `column`."},
		}},
	}
	hdfsWriterKeys = config.Keys{
		{Name: "parquetSchema", Help: "A Parquet message type, which gives the columns' names and types in place of `column`."},
		{Name: "finishedFileName", Help: "The name of an empty file, such as `_SUCCESS`, that is made once the others are in place."},
		{Name: "nextCheckRows", Dialect: config.ChunJun, Ignored: true},
	}.With(config.Ignored("rowGroupSize", "enableDictionary", "flushInterval")...)
	ftpWriterKeys = config.Keys{
		namedHeaderKey,
		{Name: "ftpFileName", Dialect: config.ChunJun, Help: "The name of the file, in FlinkX and ChunJun."},
	}
	s3ReaderKeys = config.Keys{
		{Name: "objects", Required: true, Example: `["in/.*"]`, Help: "The keys to read. One that ends in `.*` is a prefix."},
		{Name: "object", Help: "Another name for `objects`."},
		{Name: "objectsRegex", Help: "A regular expression that some part of a key must match."},
	}
	s3WriterKeys = config.Keys{
		{Name: "object", Required: true, Example: `"out/name.csv"`, Help: "The key to write to."},
		{Name: "writeSingleObject", Default: "true", Help: "If it is false, `object` is a folder, which gets several objects."},
		{Name: "writeMode", Default: "overwrite", Help: "Either `overwrite` or `append`."},
		{Name: "enableWriteSingleRecordAsFile", Help: "It is not supported, and must be false."},
		namedHeaderKey,
	}
)
