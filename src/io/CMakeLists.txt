walnut_layer(io ZLIB::ZLIB zstd::libzstd_shared uriparser::uriparser)
